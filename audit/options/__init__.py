"""What the user asked for: flags, Python keywords and settings."""
