"""How well a model predicts, and whether it does worse than another."""
