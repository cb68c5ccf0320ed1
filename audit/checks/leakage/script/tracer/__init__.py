"""What runs in the script's own process: it follows the rows, and records what the models are given."""
