"""Spells out the loops that Python would run within one statement, out of our sight."""

from __future__ import annotations

import ast
import copy
from typing import Any

from opweave._rewrite import variables
from opweave._rewrite.expressions import ask, load

_MORE, _ONE = "<more>", "<one>"


def _store(name: str) -> ast.Name:
    return ast.Name(name, ast.Store())


def _extension(node: ast.stmt) -> tuple[str, ast.expr] | None:
    """The name and the items of `name += items` or `name.extend(items)`."""
    if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add):
        may_be_list = not isinstance(node.value, ast.Constant | ast.BinOp | ast.List)
        is_name = isinstance(node.target, ast.Name)
        return (node.target.id, node.value) if may_be_list and is_name else None  # type: ignore[union-attr]
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "extend"), [items], [])):
            return None if isinstance(items, ast.Starred) else (name, items)
    return None


class Desugaring(ast.NodeTransformer):
    """Of a function's own statements. `own` are its variables."""

    def __init__(self, own: variables.Names) -> None:
        self._own = own

    def visit(self, node: Any) -> Any:
        if isinstance(node, (*variables.SCOPES, ast.expr)):
            return node
        found = _extension(node)
        if found is None or found[0] not in self._own or found[0] in variables.bound(found[1]):
            return self.generic_visit(node)
        name, items = found
        if isinstance(items, ast.GeneratorExp) and name not in variables.mentioned(items):
            items = ast.copy_location(ast.ListComp(items.elt, items.generators), items)
        plain: Any = copy.deepcopy(node)
        if isinstance(plain, ast.AugAssign):
            plain.value = load(_MORE)
        else:
            plain.value.args = [load(_MORE)]
        append = ast.Call(ast.Attribute(load(name), "append", ast.Load()), [load(_ONE)], [])
        loop = ast.For(_store(_ONE), load(_MORE), [ast.Expr(append)], [])
        spelled = [
            ast.Assign([_store(_MORE)], items),
            ast.If(ask("outgrows", load(name), load(_MORE)), [loop], [plain]),
            ast.Delete([ast.Name(_MORE, ast.Del())]),
        ]
        return [ast.fix_missing_locations(ast.copy_location(each, node)) for each in spelled]
