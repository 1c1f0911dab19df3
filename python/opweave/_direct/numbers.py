"""Numbers that are known only at run time, as Python and as PyTorch's C++ see them."""

from __future__ import annotations

import contextlib
import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

import torch

from opweave import _core
from opweave._direct.tape import Value
from opweave._torch import private


class Node(private.SymNodeBase):
    """What a SymInt, a SymFloat or a SymBool holds. PyTorch chooses the names of the methods.

    One with a size stands for that size in any block; any other has a value, or is a constant.
    """

    def __init__(
        self,
        arithmetic: Any,
        pytype: type,
        size: _core.Size | None = None,
        value: Value | None = None,
        constant: Any = None,
    ) -> None:
        self.arithmetic = arithmetic
        self.pytype = pytype
        self.size = size
        self.value = value
        self.constant = constant
        self.number: Any = _CLASSES[pytype](self) if constant is None else constant

    def _wrap(self, number: Any) -> Node:
        if isinstance(number, SYMBOLIC):
            node: Node = number.node
            return node
        return Node(self.arithmetic, type(number), constant=number)

    wrap_int = wrap_float = wrap_bool = _wrap

    def is_int(self) -> bool:
        return self.pytype is int

    def is_float(self) -> bool:
        return self.pytype is float

    def is_bool(self) -> bool:
        return self.pytype is bool

    def is_nested_int(self) -> bool:
        return False

    def is_constant(self) -> bool:
        return self.constant is not None

    def is_symbolic(self) -> bool:
        return self.constant is None

    def has_hint(self) -> bool:
        return True

    def maybe_as_int(self) -> Any:
        return self.constant if self.pytype is int else None

    def nested_int(self) -> None:
        return None

    def clone(self) -> Node:
        return self

    def guard_int(self, *_: Any) -> Any:
        return self.constant if self.constant is not None else self.arithmetic.decisions.fix(self)

    guard_float = guard_bool = int_ = bool_ = guard_int
    guard_or_false = guard_or_true = guard_size_oblivious = guard_int

    def statically_known_true(self, *_: Any) -> bool:
        known = self.constant
        return bool(self.arithmetic.known(self) if known is None else known)

    def expect_true(self, *_: Any) -> bool:
        known = self.constant
        return bool(self.arithmetic.decisions.expect(self) if known is None else known)

    def sym_sum(self, terms: Any) -> Node:
        return self._wrap(sum(term.number for term in terms))

    def sym_ite(self, first: Node, second: Node) -> Node:
        return self._wrap(
            self.arithmetic.apply("sym_ite", self.number, first.number, second.number)
        )

    def str(self) -> Any:
        if self.size is not None:
            return self.arithmetic.typist.format(self.size)
        # A model may use the text as a key.
        return f"<{self.pytype.__name__} {id(self):x}>" if self.value else repr(self.constant)


def plain(number: Any) -> Any:
    """As an operand of arithmetic, or NotImplemented."""
    if type(number) in (int, float, bool):
        return number
    if isinstance(number, SYMBOLIC):
        return number.node.number if type(number.node) is Node else NotImplemented
    if isinstance(number, numbers.Integral):
        return int(number)
    return float(number) if isinstance(number, numbers.Real) else NotImplemented


class _Symbolic:
    node: Any

    def __bool__(self) -> bool:
        return bool(self.node.arithmetic.decisions.truth(self, private.frame(1), self))

    def __int__(self) -> int:
        return int(self.node.arithmetic.apply("trunc", self).__index__())

    def __float__(self) -> float:
        return float(self.node.guard_float())

    def __round__(self, digits: int | None = None) -> Any:
        return self.node.arithmetic.apply("round", self, *([] if digits is None else [digits]))

    def __divmod__(self, other: Any) -> Any:
        return operator.floordiv(self, other), operator.mod(self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return operator.floordiv(other, self), operator.mod(other, self)

    def __hash__(self) -> int:
        return hash(self.node.arithmetic.decisions.key(self.node))

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        if self.node.arithmetic.decisions.flow.text_matters(self.node):
            return format(self.node.guard_int(), spec)
        return str(self.node.str())

    def sqrt(self) -> Any:
        """NumPy looks for this."""
        return self.node.arithmetic.apply("sym_sqrt", self)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, _memo: Any) -> Any:
        return self


class Int(_Symbolic, torch.SymInt):
    # For isinstance, as models tell a size from a pair of sizes by it.
    __class__ = int  # type: ignore[assignment]

    def __index__(self) -> int:
        return int(self.node.guard_int())


class Float(_Symbolic, torch.SymFloat):
    __class__ = float  # type: ignore[assignment]

    def is_integer(self) -> Any:
        return self.node.arithmetic.apply("mod", self, 1.0) == 0.0


class Bool(_Symbolic, torch.SymBool):
    def __index__(self) -> int:
        return int(self.node.guard_bool())

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """PyTorch takes it for a number, but not where an op wants a bool."""
        if all(issubclass(each, Bool) for each in types):
            with contextlib.suppress(TypeError), private.without_subclass_functions():
                return func(*args, **(kwargs or {}))
        given = args, kwargs or {}
        args, kwargs = private.pytree.tree_map_only(Bool, Bool.__bool__, given)
        return func(*args, **kwargs)

    def __sym_ite__(self, first: Any, second: Any) -> Any:
        return self.node.arithmetic.apply("sym_ite", self, first, second)


class Flag(Bool):
    """A bool that paths have left in a variable. Reading the variable makes it a plain one."""


SYMBOLIC = torch.SymInt, torch.SymFloat, torch.SymBool
_CLASSES: dict[type, Any] = {int: Int, float: Float, bool: Bool}

FUNCTIONS = ["acos", "asin", "atan", "cos", "cosh", "log2", "sin", "sinh", "sqrt", "tan", "tanh"]
_REFLECTED = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift"]
_REFLECTED += ["and_", "or_", "xor"]
_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
_UNARY = ["neg", "pos", "abs", "invert"]

# By their names in the core's namespace `operator`.
OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in _REFLECTED + _COMPARISONS + _UNARY},
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc")},
    **{f"sym_{name}": getattr(math, name) for name in FUNCTIONS},
    "sym_max": torch.sym_max,
    "sym_min": torch.sym_min,
    "sym_float": float,
    "sym_not": operator.not_,
    "round": round,
    "sym_ite": lambda condition, first, second: first if condition else second,
}
_NODE_NAMES = {
    "truediv": ("float_truediv", "int_truediv"),
    "floordiv": ("int_floordiv",),
    "pow": ("float_pow", "pow_by_natural"),
    "and_": ("sym_and", "bitwise_and"),
    "or_": ("sym_or", "bitwise_or"),
    "xor": ("bitwise_xor",),
    "trunc": ("sym_int",),
}


def _magic(name: str, order: int) -> Callable[..., Any]:
    def method(self: Any, *others: Any) -> Any:
        given = [plain(each) for each in (self, *others)]
        if given[-1] is NotImplemented:
            return NotImplemented
        result = self.node.arithmetic.apply(name, *given[::order])
        if type(result) is bool:
            self.node.arithmetic.decisions.note_proof(private.frame(1))
        elif type(result) is Bool:
            self.node.arithmetic.decisions.flow.see_through_identity(private.frame(1))
        return result

    return method


def _of_nodes(name: str) -> Callable[..., Node]:
    def method(self: Node, *others: Node | None) -> Node:
        given = [each.number for each in (self, *others) if each is not None]
        return self.wrap_int(self.arithmetic.apply(name, *given))

    return method


def _add_operators() -> None:
    for name in OPERATORS.keys() - {"sym_ite"}:
        for alias in (name, *_NODE_NAMES.get(name, ())):
            setattr(Node, alias, _of_nodes(name))
        if name != "round":
            setattr(_Symbolic, f"__{name.rstrip('_')}__", _magic(name, 1))
        if name in _REFLECTED:
            setattr(_Symbolic, f"__r{name.rstrip('_')}__", _magic(name, -1))


_add_operators()
