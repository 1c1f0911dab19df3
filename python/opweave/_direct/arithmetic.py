"""Arithmetic on symbolic numbers, and what is known of them within a block."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from opweave import _core
from opweave._direct.numbers import OPERATORS, SYMBOLIC, Node
from opweave._direct.tape import Extent, Operator, Value

OPS = {name: Operator(f"operator::{name}", function) for name, function in OPERATORS.items()}
_TO_BOOL = {"eq", "ne", "lt", "le", "gt", "ge", "sym_not"}
_TO_INT = {"floor", "ceil", "trunc", "round"}
_BITWISE = {"and_", "or_", "xor"}
_KEEPING = {"add", "sub", "mul", "floordiv", "mod", "pow", "neg", "pos", "abs", "invert"}
_KEEPING |= {"lshift", "rshift", "sym_max", "sym_min", "sym_ite", *_BITWISE}
_HIGHEST_POWER = 8


@dataclasses.dataclass
class Scope:
    """What a block has computed and learnt, with all that the blocks around it have."""

    values: dict[Node, Value] = dataclasses.field(default_factory=dict)
    results: dict[tuple[Any, ...], Any] = dataclasses.field(default_factory=dict)
    facts: list[Extent] = dataclasses.field(default_factory=list)
    answers: dict[Node, Any] = dataclasses.field(default_factory=dict)

    def inner(self) -> Scope:
        return Scope(dict(self.values), dict(self.results), list(self.facts), dict(self.answers))


def _kind(number: Any) -> type:
    kind: type = number.node.pytype if isinstance(number, SYMBOLIC) else type(number)
    return kind


def _result_kind(name: str, given: tuple[Any, ...]) -> type:
    kinds = set(map(_kind, given[name == "sym_ite" :]))
    if name in _TO_BOOL or (kinds == {bool} and name in (*_BITWISE, "sym_ite")):
        return bool
    if name in _TO_INT:
        return int if len(given) == 1 else _kind(given[0])
    return int if name in _KEEPING and float not in kinds else float


def _formulas(typist: _core.Typist) -> dict[str, Callable[..., Extent | None]]:
    def negate(a: Extent) -> Extent:
        return typist.subtract(1, a)

    def equal(a: Extent, b: Extent) -> Extent:
        # In one order, so that a fact is found again.
        return typist.equal(a, b) if id(a) < id(b) else typist.equal(b, a)

    def power(a: Extent, b: Extent) -> Extent | None:
        if not isinstance(b, int) or b > _HIGHEST_POWER:
            return None
        return typist.multiply(a, power(a, b - 1) or 0) if b else 1

    return {
        "add": typist.add,
        "sub": typist.subtract,
        "mul": typist.multiply,
        "floordiv": typist.floor_divide,
        "mod": typist.modulo,
        "sym_min": typist.min,
        "sym_max": typist.max,
        "pow": power,
        "neg": lambda a: typist.subtract(0, a),
        "abs": lambda a: typist.max(a, typist.subtract(0, a)),
        "eq": equal,
        "ne": lambda a, b: negate(equal(a, b)),
        "lt": typist.less,
        "gt": lambda a, b: typist.less(b, a),
        "ge": lambda a, b: negate(typist.less(a, b)),
        "le": lambda a, b: negate(typist.less(b, a)),
        "sym_not": lambda a: equal(a, 0),
        **dict.fromkeys(("pos", *_TO_INT), lambda a, digits=0: None if digits else a),
    }


class Arithmetic:
    """`record` puts an op and its arguments on the tape, and gives a value of a kind and size."""

    # What settles the numbers that Python asks for.
    decisions: Any

    def __init__(self, typist: _core.Typist, record: Callable[..., Value]) -> None:
        self.typist = typist
        self.scope = Scope()
        self._record = record
        self._formulas = _formulas(typist)
        self._nodes: dict[tuple[type, _core.Size], Node] = {}
        # Code that runs again starts from the same count, and so gets the same symbols.
        self.symbol_count = 0

    def node(self, size: _core.Size, kind: type = int) -> Node:
        found = self._nodes.get((kind, size))
        if found is None:
            found = self._nodes[kind, size] = Node(self, kind, size)
        return found

    def number(self, size: Extent) -> Any:
        return size if isinstance(size, int) else self.node(size).number

    def new_symbol(
        self, lowest: int | None, highest: int | None, hint: int | None, name: str = ""
    ) -> _core.Size:
        self.symbol_count += not name
        return self.typist.symbol(name or f"u{self.symbol_count}", False, lowest, highest, hint)

    def show(self, value: Value) -> Any:
        """The number that the model gets for a value that was just computed."""
        if value.size is None:
            return Node(self, value.type, value=value).number
        node = self.node(value.size, value.type)
        self.scope.values.setdefault(node, value)
        return node.number

    def known(self, node: Node) -> Any:
        """What the number is, if facts tell it; else None."""
        answer = self.scope.answers.get(node)
        if answer is None and node.pytype is bool and node.size is not None and self.scope.facts:
            return self.typist.decide(node.size, self.scope.facts)
        return answer

    def learn(self, node: Node, answer: Any) -> None:
        self.scope.answers[node] = answer
        if node.pytype is bool and node.size is not None:
            self.scope.facts.append(node.size if answer else self.typist.subtract(1, node.size))

    def apply(self, name: str, *given: Any) -> Any:
        key = name, *(x.node if isinstance(x, SYMBOLIC) else repr(x) for x in given)
        result = self.scope.results.get(key)
        if result is None:
            result = self.scope.results[key] = self._compute(name, given)
        if isinstance(result, SYMBOLIC) and result.node.pytype is bool:
            known = self.known(result.node)
            return result if known is None else known
        return result

    def _compute(self, name: str, given: tuple[Any, ...]) -> Any:
        if not any(isinstance(x, SYMBOLIC) for x in given):
            return OPERATORS[name](*given)
        kind = _result_kind(name, given)
        if name == "pow" and kind is int and given[1] < 0:
            return self.apply("pow", self.apply("sym_float", given[0]), given[1])
        if name == "sym_float" and _kind(given[0]) is float:
            return given[0]
        # An int past 64 bits, such as a bound that stands for none, is no size.
        if kind is bool:
            given = tuple(float(x) if type(x) is int and abs(x) >> 63 else x for x in given)
        size = self._size(name, kind, given)
        if isinstance(size, int):
            return kind(size)
        if size is not None and self.node(size, kind) in self.scope.values:
            return self.node(size, kind).number
        value = self._record(OPS[name], given, kind, size)
        if kind is int and size is None:
            hint = self.decisions.hint(value)
            value.size = self.new_symbol(None, None, hint)
        return self.show(value)

    def _size(self, name: str, kind: type, given: tuple[Any, ...]) -> Extent | None:
        if kind is float or float in map(_kind, given):
            return None
        sizes = [x.node.size if isinstance(x, SYMBOLIC) else int(x) for x in given]
        if kind is bool and name in ("and_", "or_"):
            name = "sym_min" if name == "and_" else "sym_max"
        formula = self._formulas.get(name)
        return None if formula is None or None in sizes else formula(*sizes)
