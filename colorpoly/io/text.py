"""A file's bytes as text."""

from colorpoly.io.errors import Unreadable

MAX_BYTES = 256 * 2**20


def refuse_placeholder(content: bytes) -> None:
    if not content or content.isspace():
        raise Unreadable("is empty")
    if content.startswith(b"version https://git-lfs"):
        raise Unreadable("is a Git LFS pointer; fetch the real file with `git lfs pull`")


def decode(content: bytes) -> str:
    refuse_placeholder(content)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8 text") from None
    if "\0" in text:
        raise Unreadable("is not UTF-8 text: it holds NUL bytes")
    # Looking for one character is many times quicker than for two.
    return text.replace("\r\n", "\n") if "\r" in text else text
