"""The line of a file on which a tree begins."""

import re
from itertools import islice

JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]')


def line_of_tree(text: str, tree: int) -> int | None:
    """For a LightGBM text model or tree JSON."""
    if text.startswith("tree\n"):
        start = next((match.end() for match in islice(re.finditer("\nTree=", text), tree, None)), None)
    else:
        start = _start_in_json(text, tree)
    return None if start is None else text.count("\n", 0, start) + 1


def _start_in_json(text: str, tree: int) -> int | None:
    depth, key, passed = 0, "", 0
    for token in JSON_TOKEN.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == 3 and key in ('"trees"', '"forest"'):
                if passed == tree:
                    return token.start()
                passed += 1
        elif token[0] in "]}":
            depth -= 1
        elif depth == 1:
            key = token[0]
    return None
