"""From a mismatch to its cause and its fix."""
