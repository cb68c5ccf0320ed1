"""One adapter for each thing that can be a side of a comparison."""
