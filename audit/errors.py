class UsageError(Exception):
    """The gate was asked something that it cannot answer, so there is no verdict."""


class Unreadable(Exception):
    """A file is not what it should be. The message continues a sentence that begins with the file."""

    def __init__(self, message: str, *, tree: int | None = None, node: int | None = None) -> None:
        super().__init__(message)
        self.tree = tree
        self.node = node
