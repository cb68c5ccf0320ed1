"""The colour survey's checks. They alone import colorpoly."""
