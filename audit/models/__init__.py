"""The trained model, through one adapter for each library."""
