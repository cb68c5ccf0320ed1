"""All that knows LightGBM: its text format, and the real library as an oracle."""
