"""Child processes: starting them, talking to them, and holding them to limits."""
