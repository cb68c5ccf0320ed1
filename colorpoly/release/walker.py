"""The walker's files. The classic script is made from the module, so that the two cannot drift apart."""

from importlib.resources import files
from textwrap import indent

AS_THEY_ARE = ("tree_walker.mjs", "tree_walker.d.mts", "tree_walker.d.ts")


def walker_files() -> dict[str, bytes]:
    texts = {name: (files("colorpoly.release") / name).read_text("utf-8") for name in AS_THEY_ARE}
    texts["tree_walker.js"] = _classic_script(texts["tree_walker.mjs"])
    return {name: text.encode() for name, text in texts.items()}


def _classic_script(module: str) -> str:
    title, _, code = module.partition("\n")
    functions, _, exported = code.rpartition("export ")
    body = (
        f'"use strict";\n{functions}'
        f"globalThis.TreeWalker = {exported}"
        f'if (typeof module === "object" && module.exports) module.exports = {exported}'
    )
    return f"{title}\n(function () {{\n{indent(body, '  ')}}})();\n"
