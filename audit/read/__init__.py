"""The gate's own readers. Each gives a typed value, or raises Unreadable."""
