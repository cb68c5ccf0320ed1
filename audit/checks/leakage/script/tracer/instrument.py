"""Rewriting the user's code so that the tracer hears of each statement. Lines keep their numbers."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from audit.checks.leakage.script.records import Place

# The builtin through which the rewritten code reaches the tracer.
WATCHERS = "__audit_statements__"
CHANGE_IN_PLACE = {"insert", "pop", "update", "sort", "shuffle", "fill", "put"}
SAVE = ("save", "dump", "to_", "write", "export")


@dataclass(frozen=True)
class Statement:
    """The variables that it reads and those that it may change. An expression's result is not kept."""

    place: Place
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    is_expression: bool
    saves: bool
    calls: tuple[str, ...]  # an expression's chain, as in ("df", "plot", "bar")


def instrumented(tree: ast.Module, place: Place, register: Callable[[Statement], int]) -> ast.Module:
    """`register` returns a statement's index among the watchers."""
    return ast.fix_missing_locations(_Rewriter(place, register).visit(tree))  # type: ignore[no-any-return]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, place: Place, register: Callable[[Statement], int]) -> None:
        self._place, self._register = place, register

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        # Its own assignments may be the fields of a dataclass or an enum.
        node.body = [self.visit(one) if isinstance(one, ast.FunctionDef) else one for one in node.body]
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        return self._watched(node, [*node.targets, *_changed_in_place(node.value)])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        return self._watched(node, [node.target])

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self._watched(node, [node.target]) if node.value else node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        return self._watched(node, [])

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if isinstance(node.value, ast.Constant):  # it may be a docstring
            return node
        watched = self._watched(node, _changed_in_place(node.value))
        is_wanted = ast.Attribute(watched.items[0].context_expr, "is_wanted", ast.Load())
        return ast.copy_location(ast.If(is_wanted, [watched], []), node)

    def _watched(self, node: ast.stmt, targets: list[ast.expr]) -> ast.With:
        names = sorted(
            (one for one in ast.walk(node) if isinstance(one, ast.Name)),
            key=lambda one: (one.lineno, one.col_offset),
        )
        reads = [one.id for one in names if isinstance(one.ctx, ast.Load) or isinstance(node, ast.AugAssign)]
        calls = _chain(node.value) if isinstance(node, ast.Expr) else ()
        statement = Statement(
            self._place._replace(line=node.lineno),
            tuple(dict.fromkeys(reads)),
            tuple(dict.fromkeys(name for target in targets for name in _roots(target))),
            isinstance(node, ast.Expr),
            bool(calls) and calls[-1].startswith(SAVE),
            calls,
        )
        watcher = ast.Subscript(
            ast.Name(WATCHERS, ast.Load()), ast.Constant(self._register(statement)), ast.Load()
        )
        return ast.copy_location(ast.With([ast.withitem(watcher)], [node]), node)


def _changed_in_place(value: ast.expr) -> list[ast.expr]:
    if not (isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute)):
        return []
    if value.func.attr in CHANGE_IN_PLACE or any(one.arg == "inplace" for one in value.keywords):
        return [value.func.value, *value.args[: value.func.attr == "shuffle"]]
    return []


def _roots(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for one in target.elts for name in _roots(one)]
    return list(_chain(target.value if isinstance(target, ast.Starred) else target)[:1])


def _chain(value: ast.expr) -> tuple[str, ...]:
    if isinstance(value, ast.Name):
        return (value.id,)
    if isinstance(value, ast.Attribute):
        return (*_chain(value.value), value.attr) if _chain(value.value) else ()
    if isinstance(value, ast.Call | ast.Subscript):
        return _chain(value.func if isinstance(value, ast.Call) else value.value)
    return ()
