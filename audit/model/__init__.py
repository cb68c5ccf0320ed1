"""The trained model: its forest, the proof of equivalence, and rows made from it."""
