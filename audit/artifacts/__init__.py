"""What ships, one module for each kind."""
