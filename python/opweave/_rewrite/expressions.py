"""Sends the expressions that Python would settle for itself to the running call."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from typing import Any

from opweave._rewrite.source import define
from opweave._rewrite.variables import SCOPES, Names, is_consumer

# No program can spell these.
CALL, ITEM, _ITEMS = "<call>", "<item>", "<items>"


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def ask(method: str, *args: Any) -> ast.Call:
    """A call of one of the running call's methods. What is no node is a constant."""
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in args]
    return ast.Call(ast.Attribute(load(CALL), method, ast.Load()), given, [])


def _as_function(node: ast.ListComp | ast.GeneratorExp) -> ast.FunctionDef:
    """It takes the first iterable, and gives the list."""

    def placed(statement: Any) -> Any:
        return ast.fix_missing_locations(ast.copy_location(statement, node))

    append = ast.Attribute(load(_ITEMS), "append", ast.Load())
    inner = placed(ast.Expr(ast.Call(append, [node.elt], [])))
    for loop in reversed(node.generators):
        for test in reversed(loop.ifs):
            inner = placed(ast.If(test, [inner], []))
        iterable = load(ITEM) if loop is node.generators[0] else loop.iter
        inner = placed(ast.For(loop.target, iterable, [inner], []))
    start = ast.Assign([ast.Name(_ITEMS, ast.Store())], ast.List([], ast.Load()))
    body = [placed(start), inner, placed(ast.Return(load(_ITEMS)))]
    return placed(define("<listcomp>", [ITEM], body))  # type: ignore[no-any-return]


class Expressions(ast.NodeTransformer):
    """`add_function` rewrites a function made of a comprehension, and gives its name."""

    def __init__(
        self, variables: Names, owner: str | None, add_function: Callable[[ast.FunctionDef], str]
    ) -> None:
        self._variables = variables
        self._owner = owner
        self._add_function = add_function

    def visit(self, node: Any) -> Any:
        if isinstance(node, (*SCOPES, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.pattern)):
            return node
        return ast.copy_location(super().visit(node), node)

    def test(self, node: ast.expr) -> ast.expr:
        """Of an expression whose truth alone counts."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ast.copy_location(ask("negate", self.test(node.operand)), node)
        if isinstance(node, ast.BoolOp):
            node.values = list(map(self.test, node.values))
            return node
        return node if isinstance(node, ast.Name) else self.visit(node)

    def iterable(self, node: ast.expr) -> ast.expr:
        """Of an expression that is iterated at once, and just once."""
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return self.visit(node)  # type: ignore[no-any-return]
        if node.func.id not in ("enumerate", "zip", "reversed"):
            return self.visit(node)  # type: ignore[no-any-return]
        node.func = ast.copy_location(ask("iterator", node.func), node)
        node.args = list(map(self.iterable, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        return node

    def visit_Name(self, node: ast.Name) -> Any:
        is_read = isinstance(node.ctx, ast.Load) and node.id in self._variables
        return ask("read", node) if is_read else node

    def visit_Call(self, node: ast.Call) -> Any:
        if getattr(node.func, "id", None) == "super" and not node.args and self._owner:
            return ast.Call(node.func, [load("__class__"), load(self._owner)], [])
        if is_consumer(node):
            node.args[0] = ast.copy_location(ast.ListComp(**_parts(node.args[0])), node.args[0])
        if getattr(node.func, "id", None) in ("list", "tuple") and len(node.args) == 1:
            node.args = [self.iterable(node.args[0])]
        else:
            node.args = list(map(self.visit, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        node.func = ast.copy_location(ask("callee", self.visit(node.func)), node.func)
        return node

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        if any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)):
            return node
        name = self._add_function(_as_function(copy.deepcopy(node)))
        return ast.Call(load(name), [self.iterable(node.generators[0].iter)], [])

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        is_plain = isinstance(node.slice, ast.Slice | ast.Tuple | ast.Constant)
        self.generic_visit(node)
        is_read = isinstance(node.ctx, ast.Load)
        return ask("item", node.value, node.slice) if is_read and not is_plain else node

    def visit_Compare(self, node: ast.Compare) -> Any:
        is_none = any(isinstance(x, ast.Constant) and x.value is None for x in node.comparators)
        self.generic_visit(node)
        if len(node.ops) > 1 or is_none or not isinstance(node.ops[0], ast.Is | ast.IsNot):
            return node
        same = ask("is_same", node.left, node.comparators[0])
        return same if isinstance(node.ops[0], ast.Is) else ast.UnaryOp(ast.Not(), same)


def _parts(node: Any) -> dict[str, Any]:
    return {"elt": node.elt, "generators": node.generators}
