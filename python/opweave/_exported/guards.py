"""What torch.export assumed of the sizes of a program's inputs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

import sympy
import torch
from torch import fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind

from opweave._torch import private
from opweave._torch.private import pytree

# Such as L['parts']['a'], up to the .size() that may follow.
_PATH = re.compile(r"\bL((?:\[[^]]*\]|\.\w+\b(?!\())+)")


def _given(exported: ExportedProgram) -> dict[int, fx.Node]:
    """The user's inputs, by their positions among all."""
    nodes = exported.graph.find_nodes(op="placeholder")
    specs = exported.graph_signature.input_specs
    return {i: nodes[i] for i, spec in enumerate(specs) if spec.kind is InputKind.USER_INPUT}


def _input_sizes(exported: ExportedProgram) -> Iterator[tuple[str, torch.SymInt]]:
    for position, node in _given(exported).items():
        value = node.meta.get("val")
        if isinstance(value, torch.SymInt):
            yield f"inputs[{position}]", value
        for axis, size in enumerate(value.shape if isinstance(value, torch.Tensor) else ()):
            if isinstance(size, torch.SymInt):
                yield f"inputs[{position}].size()[{axis}]", size


def _asserted(exported: ExportedProgram) -> list[fx.Node]:
    return list(exported.graph.find_nodes(op="call_function", target=private.assert_scalar))


def _outside_the_graph(exported: ExportedProgram, shape_env: Any) -> list[Any]:
    """PyTorch leaves a deferred guard out where it cannot spell it in nodes."""
    messages = "\n".join(str(node.args[-1]) for node in _asserted(exported))
    deferred = [
        each.expr
        for each in shape_env.deferred_runtime_asserts.get(None, ())
        if each.msg.startswith("evaluate_expr") and f"expression {each.expr} on" not in messages
    ]
    return [guard.expr for guard in shape_env.guards] + deferred


def conditions(exported: ExportedProgram) -> list[Any]:
    """As sympy expressions, as far as the program has them in that form."""
    values = [getattr(node.args[0], "meta", {}).get("val") for node in _asserted(exported)]
    found = [value.node.expr for value in values if isinstance(value, torch.SymBool)]
    for _, size in _input_sizes(exported):
        shape_env = size.node.shape_env
        return found + list(map(shape_env.replace, _outside_the_graph(exported, shape_env)))
    return found


def bounded_by_others(exported: ExportedProgram) -> set[Any]:
    """The sizes whose lower bound says no more than a condition such as `mask >= past + new`.

    PyTorch takes every axis to be at least 2, so it would want that mask to be at least 4 long.
    """
    lowest = {size: bounds.lower for size, bounds in exported.range_constraints.items()}
    suspects = {size for size, bound in lowest.items() if size.is_Symbol and bound > 2}
    found = set()
    for each in conditions(exported) if suspects else ():
        sides = [(each.gts, each.lts)] if isinstance(each, sympy.Ge | sympy.Le) else []
        sides += [each.args, each.args[::-1]] if isinstance(each, sympy.Eq) else []
        for size, other in sides:
            axes = {symbol: 2 for symbol in other.free_symbols if lowest.get(symbol) == 2}
            is_sum = (
                size in suspects and other.is_polynomial() and axes.keys() == other.free_symbols
            )
            if axes and is_sum and other.xreplace(axes) >= lowest[size]:
                found.add(size)
    return found


def _from_shape_env(exported: ExportedProgram) -> Iterator[str]:
    sizes = list(_input_sizes(exported))
    spelled: dict[Any, Any] = {}
    # The root of a derived Dim, such as 2 * half, may be the size of no axis.
    for text, size in sorted(sizes, key=lambda each: not each[1].node.expr.is_Symbol):
        name = sympy.Symbol(text, integer=True)
        for expression in private.unsimplified(size), size.node.expr:
            offset, term = expression.as_coeff_Add()
            factor, symbol = term.as_coeff_Mul()
            if symbol.is_Symbol:
                root = name if symbol == expression else f"(({name} - ({offset})) // {factor})"
                spelled.setdefault(symbol, str(root))

    class Printer(private.PythonPrinter):  # type: ignore[misc]
        def _print_Symbol(self, symbol: Any) -> str:
            return str(spelled[symbol])

    for shape_env in [size.node.shape_env for _, size in sizes[:1]]:
        for guard in _outside_the_graph(exported, shape_env):
            guard = guard if guard.free_symbols <= spelled.keys() else shape_env.replace(guard)
            # The other symbols are strides and offsets, which ONNX's inputs do not have.
            if guard.free_symbols and guard.free_symbols <= spelled.keys():
                yield Printer().doprint(guard)


def _from_code(exported: ExportedProgram) -> Iterator[str]:
    """A program that was loaded has its guards only as text."""
    code = private.guards_code(exported)
    if not code:
        return
    positions = list(_given(exported))
    args, kwargs = pytree.tree_unflatten(positions, exported.call_spec.in_spec)
    signature = exported.module_call_graph[0].signature
    names = (signature and signature.forward_arg_names) or ()
    named = {"flat_args": positions, "args": args, "kwargs": kwargs}
    named |= dict(zip(names, args, strict=False)) | kwargs

    def key(path: str) -> str:
        # The items of *args are recorded as args_0 and so on.
        return "_".join(re.findall(r"\w+", path))

    inputs = {key(pytree.keystr(p)): f"inputs[{i}]" for p, i in pytree.tree_leaves_with_path(named)}
    for guard in code:
        yield _PATH.sub(lambda match: inputs.get(key(match[1]), match[0]), guard)


def guards(exported: ExportedProgram) -> list[str]:
    """Those that are no nodes of the graph, as `Program.guards` takes them."""
    found = [*_from_shape_env(exported), *_from_code(exported)]
    return list(dict.fromkeys(ast.unparse(ast.parse(each)) for each in found))
