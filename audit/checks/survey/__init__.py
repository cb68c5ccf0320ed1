"""The colour survey's checks. They alone import colorpoly, and are imported only when needed."""
