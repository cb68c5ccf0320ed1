"""Trees as arrays: the proof that two forests are equal, and how one scores a row."""
