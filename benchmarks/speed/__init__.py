"""Every feature's time and memory, beside a yardstick."""
