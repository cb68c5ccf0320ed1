class Unreadable(Exception):
    """A file is not what it should be. The message continues a sentence that begins with the file."""

    def __init__(
        self, message: str, *, tree: int | None = None, node: int | None = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.tree = tree
        self.node = node
        self.line = line


class Unsupported(Unreadable):
    """A file is past a limit, or of a kind that is not known here. It may well be sound."""
