"""Which variables a function has, and where each may still be read."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

Names: TypeAlias = frozenset[str]

SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_CONSUMERS = "sum", "list", "tuple", "min", "max", "sorted", "any", "all"
_NOTHING: Names = frozenset()


def own_nodes(tree: Any) -> Iterator[ast.AST]:
    """Of a node or a list of nodes, without those within nested functions and classes."""
    pending = list(tree) if isinstance(tree, list) else [tree]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, SCOPES):
            pending += ast.iter_child_nodes(node)


def _bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.MatchMapping):
        return node.rest
    if isinstance(node, (*SCOPES, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)):
        return getattr(node, "name", None)
    return None


def bound(tree: Any) -> Names:
    nodes = list(own_nodes(tree))
    loops = (x for node in nodes if isinstance(node, _COMPREHENSIONS) for x in node.generators)
    apart = {target for loop in loops for target in ast.walk(loop.target)}
    return frozenset(filter(None, (_bound_by(node) for node in nodes if node not in apart)))


def declared(body: list[ast.stmt], kind: type[ast.Global | ast.Nonlocal]) -> Names:
    return frozenset(name for x in own_nodes(body) if isinstance(x, kind) for name in x.names)


def mentioned(tree: Any) -> Names:
    """Also within nested functions."""
    names = set(bound(tree))
    for node in (
        x for each in (tree if isinstance(tree, list) else [tree]) for x in ast.walk(each)
    ):
        names.update([node.id] if isinstance(node, ast.Name) else [])
        names.update(node.names if isinstance(node, ast.Nonlocal) else [])
    return frozenset(names)


def captured(body: list[ast.stmt]) -> Names:
    """Those that code which is not rewritten may read, such as a nested function."""
    eager = {
        node.args[0] for node in own_nodes(body) if isinstance(node, ast.Call) and is_consumer(node)
    }
    eager |= {x for x in own_nodes(body) if isinstance(x, ast.ListComp)}
    eager = {each for each in eager if not has_assignment(each)}
    kinds = (*SCOPES, *_COMPREHENSIONS)
    nested = [x for x in own_nodes(body) if isinstance(x, kinds) and x not in eager]
    names: set[str] = set()
    for node in nested:
        is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
        parameters = ast.walk(node.args) if is_function else ()  # type: ignore[union-attr]
        names |= mentioned(node) - {x.arg for x in parameters if isinstance(x, ast.arg)}
    return frozenset(names)


def has_assignment(node: ast.AST) -> bool:
    return any(isinstance(each, ast.NamedExpr) for each in ast.walk(node))


def is_consumer(call: ast.Call) -> bool:
    """Whether it is done with a generator expression when it returns."""
    is_builtin = getattr(call.func, "id", None) in _CONSUMERS
    return is_builtin and bool(call.args) and isinstance(call.args[0], ast.GeneratorExp)


def _read(*nodes: ast.AST | None) -> Names:
    found = [x for node in nodes if node is not None for x in ast.walk(node)]
    updated = {x.target for x in found if isinstance(x, ast.AugAssign)}
    names = (x for x in found if isinstance(x, ast.Name))
    return frozenset(x.id for x in names if not isinstance(x.ctx, ast.Store) or x in updated)


def _assigned(targets: Sequence[ast.expr]) -> Names:
    """For certain."""
    names = {x.id for x in targets if isinstance(x, ast.Name)}
    rows = (x.elts for x in targets if isinstance(x, ast.Tuple | ast.List))
    return frozenset(names.union(*map(_assigned, rows)))


class _Exits(NamedTuple):
    """What is live where `continue`, `break` and an exception lead."""

    next_round: Names = _NOTHING
    after_loop: Names = _NOTHING
    handlers: Names = _NOTHING


class Liveness:
    """A variable is live where its present value may still be read."""

    def __init__(self, body: list[ast.stmt]) -> None:
        # If the statement ends as usual, and however it ends.
        self.after: dict[ast.stmt, Names] = {}
        self.throughout: dict[ast.stmt, Names] = {}
        self.between_rounds: dict[ast.stmt, Names] = {}
        self._block(body, _NOTHING, _Exits())

    def _block(self, body: list[ast.stmt], live: Names, exits: _Exits) -> Names:
        for node in reversed(body):
            self.after[node], self.throughout[node] = live, exits.handlers
            live = self._before(node, live, exits) | exits.handlers
        return live

    def _before(self, node: ast.stmt, live: Names, exits: _Exits) -> Names:
        if isinstance(node, ast.Break | ast.Continue):
            return exits.after_loop if isinstance(node, ast.Break) else exits.next_round
        if isinstance(node, ast.Return | ast.Raise):
            return _read(node)
        if isinstance(node, ast.If):
            arms = (self._block(arm, live, exits) for arm in (node.body, node.orelse))
            return _read(node.test).union(*arms)
        if isinstance(node, ast.For | ast.While):
            return self._loop(node, live, exits)
        if isinstance(node, ast.With):
            return _read(*node.items) | self._block(node.body, live, exits)
        if isinstance(node, ast.Match):
            arms = (self._block(case.body, live, exits) for case in node.cases)
            return live.union(_read(node), *arms)
        if isinstance(node, ast.Try | ast.TryStar):
            return self._try(node, live, exits)
        if isinstance(node, ast.AnnAssign) and node.value is not None:
            return live - _assigned([node.target]) | _read(node)
        return live - _assigned(node.targets if isinstance(node, ast.Assign) else []) | _read(node)

    def _loop(self, node: ast.For | ast.While, live: Names, exits: _Exits) -> Names:
        is_for = isinstance(node, ast.For)
        header = node.target if isinstance(node, ast.For) else node.test
        head = self._block(node.orelse, live, exits) | _read(header)
        while True:
            first = self._block(node.body, head, _Exits(head, live, exits.handlers))
            first -= _assigned([header]) if is_for else _NOTHING
            if first <= head:
                self.between_rounds[node] = head
                return head | _read(getattr(node, "iter", None))
            head |= first

    def _try(self, node: ast.Try | ast.TryStar, live: Names, exits: _Exits) -> Names:
        live = self._block(node.finalbody, live, exits)
        exits = exits._replace(handlers=exits.handlers | _read(*node.finalbody))
        handlers = (_read(x.type) | self._block(x.body, live, exits) for x in node.handlers)
        within = exits._replace(handlers=exits.handlers.union(*handlers))
        return self._block(node.body, self._block(node.orelse, live, exits), within)
