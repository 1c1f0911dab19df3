"""Sends the expressions that Python would settle for itself to the running call."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from typing import Any

from opweave._rewrite.source import define
from opweave._rewrite.variables import SCOPES, Names, has_assignment, is_consumer

# No program can spell these.
CALL, ITEM, _ITEMS = "<call>", "<item>", "<items>"
_ITERATORS = "enumerate", "zip", "reversed", "map", "count"


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def ask(method: str, *args: Any) -> ast.Call:
    """A call of one of the running call's methods. What is no node is a constant."""
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in args]
    return ast.Call(ast.Attribute(load(CALL), method, ast.Load()), given, [])


def _as_function(node: ast.ListComp | ast.GeneratorExp, stops_at: bool | None) -> ast.FunctionDef:
    """It takes the first iterable, and gives the list; or it is `any` or `all`, and stops."""

    def placed(statement: Any) -> Any:
        return ast.fix_missing_locations(ast.copy_location(statement, node))

    if stops_at is None:
        append = ast.Attribute(load(_ITEMS), "append", ast.Load())
        inner = placed(ast.Expr(ast.Call(append, [node.elt], [])))
    else:
        test = node.elt if stops_at else ast.UnaryOp(ast.Not(), node.elt)
        inner = placed(ast.If(test, [ast.Return(ast.Constant(stops_at))], []))
    for loop in reversed(node.generators):
        for test in reversed(loop.ifs):
            inner = placed(ast.If(test, [inner], []))
        iterable = load(ITEM) if loop is node.generators[0] else loop.iter
        inner = placed(ast.For(loop.target, iterable, [inner], []))
    start = ast.Assign([ast.Name(_ITEMS, ast.Store())], ast.List([], ast.Load()))
    result = load(_ITEMS) if stops_at is None else ast.Constant(not stops_at)
    body = [placed(start), inner, placed(ast.Return(result))]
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
        called = getattr(node, "func", None)
        if getattr(called, "id", getattr(called, "attr", None)) not in _ITERATORS:
            return self.visit(node)  # type: ignore[no-any-return]
        assert isinstance(node, ast.Call)
        node.func = ast.copy_location(ask("iterator", self.visit(node.func)), node)
        node.args = list(map(self.iterable, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        return node

    def visit_Name(self, node: ast.Name) -> Any:
        is_read = isinstance(node.ctx, ast.Load) and node.id in self._variables
        return ask("read", node) if is_read else node

    def visit_Call(self, node: ast.Call) -> Any:
        if getattr(node.func, "id", None) == "super" and not node.args and self._owner:
            return ast.Call(node.func, [load("__class__"), load(self._owner)], [])
        if is_consumer(node) and not has_assignment(node.args[0]):
            if (name := getattr(node.func, "id", None)) in ("any", "all"):
                return self._called_as_function(node.args[0], stops_at=name == "any")
            node.args[0] = ast.copy_location(ast.ListComp(**_parts(node.args[0])), node.args[0])
        if getattr(node.func, "id", None) in ("list", "tuple") and len(node.args) == 1:
            node.args = [self.iterable(node.args[0])]
        else:
            node.args = list(map(self.visit, node.args))
        node.keywords = list(map(self.visit, node.keywords))
        node.func = ast.copy_location(ask("callee", self.visit(node.func)), node.func)
        return node

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        return node if has_assignment(node) else self._called_as_function(node, stops_at=None)

    def _called_as_function(self, node: Any, *, stops_at: bool | None) -> ast.Call:
        name = self._add_function(_as_function(copy.deepcopy(node), stops_at))
        return ast.Call(load(name), [self.iterable(node.generators[0].iter)], [])

    def visit_List(self, node: ast.List | ast.Tuple) -> Any:
        self.generic_visit(node)
        is_spread = any(isinstance(each, ast.Starred) for each in node.elts)
        if not is_spread or not isinstance(node.ctx, ast.Load):
            return node
        # Each part is read before the next is computed, as Python does.
        parts = [
            ask("spread", x.value) if isinstance(x, ast.Starred) else ast.List([x], ast.Load())
            for x in node.elts
        ]
        return ask("joined", isinstance(node, ast.Tuple), *parts)

    visit_Tuple = visit_List

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        is_repeated = isinstance(node.op, ast.Mult) and isinstance(node.left, ast.List)
        self.generic_visit(node)
        return ask("repeated", node.left, node.right) if is_repeated else node

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        match node.targets:
            case [ast.Tuple(names)] if not any(isinstance(x, ast.Starred) for x in names):
                node.value = ast.copy_location(ask("unpacked", node.value, len(names)), node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name) or node.target.id not in self._variables:
            return node
        read = ast.Assign([copy.copy(node.target)], ask("chosen", load(node.target.id)))
        return ast.If(ast.Constant(True), [ast.copy_location(read, node), node], [])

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
