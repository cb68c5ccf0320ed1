"""The published JSON schemas, installed as `audit.schemas`."""
