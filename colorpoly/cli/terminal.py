def printable(text: str) -> str:
    """Spell out control characters, so that a file's name or content cannot drive the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
