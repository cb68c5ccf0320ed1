"""Files and child processes. Each reader gives a typed value, or raises Unreadable."""
