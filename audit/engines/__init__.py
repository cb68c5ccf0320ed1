"""LightGBM and V8, each in a child process."""
