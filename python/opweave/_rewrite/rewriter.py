"""Makes each statement of a function a closure, and leaves their order to the running call.

    def f(x):                       def f(x):
        if x.sum() > 0:                 def part0(): return x.sum() > 0
            return x * 2                def part1(): call.leave("return", x * 2)
                                        def part2(): call.branch(0)
                                        ...
                                        call = function.enter([lambda: x], [part0, ...])
                                        return call.run()

Every variable so becomes a cell, which the call can read and set.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from types import CodeType
from typing import Any

from opweave._rewrite import source, variables
from opweave._rewrite.desugaring import Desugaring
from opweave._rewrite.expressions import CALL, ITEM, Expressions, ask, load
from opweave._rewrite.statements import Function, Statement
from opweave._rewrite.variables import Names

_EXITS = {ast.Return: "return", ast.Break: "break", ast.Continue: "continue"}
_PART = "<part>"
# ONNX Runtime's time to load a model doubles with each If that lies within another.
_MOST_MOVES = 3


def is_rewritten(code: CodeType) -> bool:
    """Whether it is a rewritten function, or a part of one."""
    return CALL in code.co_cellvars or CALL in code.co_freevars


def _may_exit(node: ast.AST, kinds: tuple[type, ...] = tuple(_EXITS)) -> bool:
    if isinstance(node, ast.For | ast.While):
        within = any(_may_exit(x, tuple({ast.Return} & set(kinds))) for x in node.body)
        return within or any(_may_exit(x, kinds) for x in node.orelse)
    children = () if isinstance(node, variables.SCOPES) else ast.iter_child_nodes(node)
    return isinstance(node, kinds) or any(_may_exit(x, kinds) for x in children)


def _always_exits(body: list[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return _always_exits(last.body) and _always_exits(last.orelse)
    return isinstance(last, tuple(_EXITS))


def _move_rest_into_arms(body: list[Any], moves: int = 0) -> None:
    """`if c: return a` and what follows are then the two arms of one branch."""
    for index, node in enumerate(body):
        if isinstance(node, ast.If) and moves < _MOST_MOVES and body[index + 1 :]:
            staying = [arm for arm in (node.body, node.orelse) if not _always_exits(arm)]
            if len(staying) == 1:
                staying[0] += body[index + 1 :]
                del body[index + 1 :]
        for block in _blocks(node):
            _move_rest_into_arms(block, moves + isinstance(node, ast.If))


def _blocks(node: Any) -> list[list[Any]]:
    if isinstance(node, variables.SCOPES):
        return []
    owners = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    found = (getattr(x, name, None) for x in owners for name in ("body", "orelse", "finalbody"))
    return list(filter(None, found))


def _only_raises(node: ast.stmt) -> bool:
    """Left as it is, such a check is told from its bytecode."""
    if not isinstance(node, ast.If) or node.orelse or not isinstance(node.body[-1], ast.Raise):
        return False
    return all(isinstance(each, ast.Raise | ast.Assign | ast.Expr) for each in node.body)


class _Rewriter:
    """`outer` are the variables of the functions around it. `functions` gathers what is known."""

    def __init__(
        self,
        node: ast.FunctionDef,
        outer: Names,
        owner: str | None,
        functions: dict[str, Function],
        start: Callable[..., Any],
    ) -> None:
        self._node, self._owner, self._functions = node, owner, functions
        self._function = Function(start)
        if not _always_exits(node.body):
            node.body.append(ast.copy_location(ast.Return(None), node.body[-1]))
        self._globals = variables.declared(node.body, ast.Global)
        self._parameters = {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)}
        shared = self._globals | variables.declared(node.body, ast.Nonlocal)
        Desugaring((variables.bound(node.body) | self._parameters) - shared).generic_visit(node)
        _move_rest_into_arms(node.body)
        self._own = (variables.bound(node.body) | self._parameters) - shared
        self._free = outer - self._own - self._globals
        self._variables = self._own | self._free
        self._always_live = self._free | variables.captured(node.body)
        self._liveness = variables.Liveness(node.body)
        self._expressions = Expressions(self._variables, owner, self._add_function)
        self._definitions: list[ast.FunctionDef] = []
        self._parts: list[str] = []

    def run(self) -> ast.FunctionDef:
        function = self._function
        function.variables = sorted(self._variables)
        function.blocks.append([])
        function.blocks[0] = self._block(self._node.body, None)
        key = f"<opweave function {len(self._functions)}>"
        self._functions[key] = function
        readers = [ast.Lambda(source.define("", [], []).args, load(x)) for x in function.variables]
        given = [ast.List([*each], ast.Load()) for each in (readers, list(map(load, self._parts)))]
        enter = ast.Call(ast.Attribute(ast.Constant(key), "enter", ast.Load()), given, [])  # type: ignore[arg-type]
        unset = sorted(self._own - self._parameters)
        body = [
            *(ast.AnnAssign(ast.Name(x, ast.Store()), ast.Constant(0), None, 1) for x in unset),
            *self._definitions,
            ast.Assign([ast.Name(CALL, ast.Store())], enter),
            ast.Return(ask("run")),
        ]
        node = self._node
        return ast.copy_location(source.define(node.name, node.args, body), node)

    def _add_function(self, node: ast.FunctionDef) -> str:
        node.name = f"{_PART}f{len(self._definitions)}"
        outer = self._variables & (variables.mentioned(node.body) | {self._owner or ""})
        inner = _Rewriter(node, outer, self._owner, self._functions, self._function.start)
        self._definitions.append(inner.run())
        return node.name

    def _part(self, node: ast.stmt, place: ast.AST, *parameters: str) -> int:
        assigned = variables.bound(node)
        body: list[ast.stmt] = [ast.Nonlocal([CALL, *sorted(assigned & self._variables)]), node]
        body[:0] = [ast.Global(sorted(self._globals))] if self._globals else []
        ast.copy_location(node, place)
        self._parts.append(f"{_PART}{len(self._parts)}")
        part = source.define(self._parts[-1], list(parameters), body)
        self._definitions.append(ast.copy_location(part, place))
        return len(self._parts) - 1

    def _block(self, body: list[ast.stmt], loop: Statement | None) -> list[Statement]:
        idle = ast.Global | ast.Nonlocal | ast.Pass
        return [self._statement(node, loop) for node in body if not isinstance(node, idle)]

    def _statement(self, node: Any, loop: Statement | None) -> Statement:
        liveness = self._liveness
        statement = Statement(
            part=-1,
            names=self._variables & (variables.mentioned(node) | {self._owner or ""}),
            live_after=liveness.after[node],
            live_throughout=liveness.throughout[node] | self._always_live,
            loop=loop,
            may_exit=_may_exit(node),
        )
        number = len(self._function.statements)
        self._function.statements.append(statement)
        place = node
        if isinstance(node, ast.If | ast.While | ast.For) and not _only_raises(node):
            place = node.iter if isinstance(node, ast.For) else node.test
            self._fill(statement, node)
            method = {ast.If: "branch", ast.While: "repeat", ast.For: "iterate"}[type(node)]
            node = ast.Expr(ask(method, number))
        elif type(node) in _EXITS:
            value = getattr(node, "value", None)
            node = ast.Expr(ask("leave", _EXITS[type(node)], value and self._visit(value)))
        elif isinstance(node, ast.With | ast.Try | ast.TryStar | ast.Match):
            self._open_blocks(node, loop)
        elif isinstance(node, ast.AnnAssign):
            node = self._visit(ast.Assign([node.target], node.value)) if node.value else ast.Pass()
        else:
            node = self._visit(node)
        statement.part = self._part(node, place)
        return statement

    def _visit(self, node: Any) -> Any:
        return self._expressions.visit(node)

    def _fill(self, statement: Statement, node: ast.If | ast.While | ast.For) -> None:
        if isinstance(node, ast.For):
            statement.owns_iterable = not isinstance(node.iter, ast.Name | ast.Attribute)
            place, header = node.iter, self._expressions.iterable(copy.copy(node.iter))
            assignment = ast.Assign([self._visit(node.target)], load(ITEM))
            statement.target = self._part(assignment, place, ITEM)
        else:
            place, header = node.test, self._expressions.test(node.test)
        statement.header = self._part(ast.Return(header), place)
        if isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and node.test.value:
            statement.ends_only_by_return = not any(_may_exit(x, (ast.Break,)) for x in node.body)
        if not isinstance(node, ast.If):
            statement.live_between_rounds = self._liveness.between_rounds[node]
        loop = statement.loop if isinstance(node, ast.If) else statement
        statement.body = self._block(node.body, loop)
        statement.otherwise = self._block(node.orelse, statement.loop)

    def _open_blocks(self, node: Any, loop: Statement | None) -> None:
        """The statement stays Python's, but has the call run its blocks."""
        if isinstance(node, ast.Match):
            node.subject = self._visit(node.subject)
            for case in node.cases:
                case.guard = case.guard and self._visit(case.guard)
        for item in getattr(node, "items", ()):
            item.context_expr = self._visit(item.context_expr)
        for block in _blocks(node):
            method = "clean_up" if block is getattr(node, "finalbody", None) else "block"
            statements = self._block(block, loop)
            self._function.blocks.append(statements)
            run = ast.Expr(ask(method, len(self._function.blocks) - 1))
            block[:] = [ast.copy_location(run, block[0])]


def _finished(code: CodeType, original: CodeType, functions: dict[str, Function]) -> CodeType:
    """Its parts have the function's name, and the placeholders are filled."""

    def constant(given: Any) -> Any:
        if type(given) is CodeType:
            return _finished(given, original, functions)
        return functions.get(given, given) if type(given) is str else given

    code = code.replace(co_consts=tuple(map(constant, code.co_consts)))
    names = {"co_name": original.co_name, "co_qualname": original.co_qualname}
    return code.replace(**names) if code.co_name.startswith(_PART) else code  # type: ignore[arg-type]


def rewrite(code: CodeType, start: Callable[..., Any]) -> CodeType:
    """Code with the same arguments and closure. See Function for `start`. Raises Unreadable."""
    definition, functions = source.find(code), dict[str, Function]()
    has_class = "__class__" in code.co_freevars and code.co_argcount > 0
    arguments = definition.node.args
    owner = [*arguments.posonlyargs, *arguments.args][0].arg if has_class else None
    node = _Rewriter(definition.node, frozenset(code.co_freevars), owner, functions, start).run()
    try:
        compiled = source.compile_as(code, source.Definition(node, definition.owner))
    except SyntaxError as error:
        raise source.Unreadable(f"{code.co_name} cannot be rewritten: {error.msg}") from error
    return _finished(compiled, code, functions)
