import re


def printable(*lines: str) -> str:
    """Spell out what would let a file's name or content drive the terminal, or give orders to a CI log."""
    spelled = ("".join(char if char.isprintable() else ascii(char)[1:-1] for char in line) for line in lines)
    return re.sub(r"(?m)^ *:(?=:)|#(?=#\w*\[)", lambda order: order[0] + "\\", "\n".join(spelled))
