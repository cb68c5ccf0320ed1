"""Reading files. Each reader gives a typed value, or raises Unreadable."""
