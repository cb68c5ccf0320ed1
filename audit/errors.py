from colorpoly.io.errors import Unreadable, Unsupported

__all__ = ["Unreadable", "Unsupported", "UsageError"]


class UsageError(Exception):
    """The gate was asked something that it cannot answer, so there is no verdict."""


class RowsError(UsageError):
    """The user's rows cannot be read, or not as a model takes them."""
