"""Plumbing that both commands share: reading tables, writing files whole, and stopping cleanly."""
