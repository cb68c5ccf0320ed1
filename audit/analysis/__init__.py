"""Pure NumPy: nothing here opens a file or starts a process."""
