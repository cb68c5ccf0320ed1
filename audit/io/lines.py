"""The line of tree JSON on which a tree begins."""

import re

JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]')


def line_of_json_tree(text: str, tree: int) -> int | None:
    depth, key, passed = 0, "", 0
    for token in JSON_TOKEN.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == 3 and key in ('"trees"', '"forest"'):
                if passed == tree:
                    return text.count("\n", 0, token.start()) + 1
                passed += 1
        elif token[0] in "]}":
            depth -= 1
        elif depth == 1:
            key = token[0]
    return None
