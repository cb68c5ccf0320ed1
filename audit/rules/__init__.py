"""The rules for any model, one file for each family. Each file ends with its list."""
