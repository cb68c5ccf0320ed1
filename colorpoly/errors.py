class InputError(Exception):
    """Something that the user gave cannot be used. The arguments are lines: the cause, and the way out."""

    def __str__(self) -> str:
        return "\n".join(self.args)
