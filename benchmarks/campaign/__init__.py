"""Faults and harmless changes, planted in sound releases. `python -m benchmarks.campaign` runs them all."""
