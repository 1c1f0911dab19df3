"""An ExportedProgram as a captured model."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import sympy
import torch
from torch import fx
from torch.export.graph_signature import ConstantArgument, InputKind

from opweave._exported.guards import conditions
from opweave._exported.walker import FxWalker
from opweave._frontend.axes import Axes, axis_name
from opweave._frontend.captured import CapturedModel, Intermediate, Walk
from opweave._frontend.eager import Eager
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import on_copies
from opweave._torch import private
from opweave._torch.private import pytree

_AXIS_NAMES = "opweave.axis_names"


def _relate(values: dict[Any, int], hints: dict[Any, int], known: list[Any]) -> None:
    """Mends equations such as `mask == past + new`, each by its largest size that can."""
    settled: set[Any] = set()
    for equation in known:
        symbols = equation.free_symbols
        if not isinstance(equation, sympy.Eq | sympy.Ge | sympy.Le) or not symbols <= values.keys():
            continue
        difference = sympy.expand(equation.lhs - equation.rhs)
        # An equation may come as two bounds, which the example just meets.
        if len(symbols) < 2 or difference.subs(hints) != 0:
            continue
        for symbol in sorted(symbols - settled, key=lambda s: (-hints[s], s.name)):
            rest, term = difference.as_independent(symbol, as_Add=True)
            factor = term / symbol
            solution = (-rest / factor).subs(values) if factor.is_Integer and factor else None
            if isinstance(solution, sympy.Integer) and solution > 0:
                values[symbol] = int(solution)
                settled |= symbols
                break


class ExportedModel(CapturedModel):
    """`bounded` holds the (leaf, axis) pairs whose range the user chose; None stands for all."""

    exported_program: torch.export.ExportedProgram

    def __init__(
        self,
        exported: torch.export.ExportedProgram,
        eager: Eager | None = None,
        example: Sample | None = None,
        bounded: Collection[tuple[int, int]] | None = None,
    ) -> None:
        self.exported_program = exported
        self._eager = eager
        self._bounded = bounded
        nodes = exported.graph.find_nodes(op="placeholder")
        self._specs = dict(zip(nodes, exported.graph_signature.input_specs, strict=True))
        given = [node for node, spec in self._specs.items() if spec.kind is InputKind.USER_INPUT]
        self._given = given
        self._recorded = [node.meta.get("val") for node in given]
        self.inputs = {
            leaf: node.name
            for leaf, node in enumerate(given)
            if not isinstance(self._specs[node].arg, ConstantArgument)
        }
        self.example = example or Sample(self._recorded, exported.call_spec.in_spec)
        if example is None and exported.example_inputs:
            self.example = self.example.like(*exported.example_inputs)

    @functools.cached_property
    def eager(self) -> Eager:
        return self._eager or Eager(self.exported_program.module())

    def walk(self, walk: Walk) -> None:
        FxWalker(self.exported_program, walk).run()

    def recorded_size(self, leaf: int, axis: int) -> Any:
        return self._recorded[leaf].shape[axis]

    def is_dynamic(self, leaf: int, axis: int) -> bool:
        size = self.recorded_size(leaf, axis)
        return isinstance(size, torch.SymInt) and not size.node.expr.is_number

    def name_axes(self, axes: Axes) -> None:
        """Stores the names in the program, for when that is exported in its turn."""
        for (leaf, axis), declared in axes.items():
            if name := axis_name(declared):
                custom = self._given[leaf].meta.setdefault("custom", {})
                custom.setdefault(_AXIS_NAMES, {})[str(axis)] = name

    @property
    def named_axes(self) -> Axes:
        return {
            (leaf, int(axis)): name
            for leaf, node in enumerate(self._given)
            for axis, name in node.meta.get("custom", {}).get(_AXIS_NAMES, {}).items()
        }

    def other_shapes(self, change: Callable[[int], int]) -> dict[int, list[int]]:
        shapes = {
            leaf: list(value.shape)
            for leaf, value in enumerate(self._recorded)
            if isinstance(value, torch.Tensor)
        }
        values: dict[Any, int] = {}
        hints: dict[Any, int] = {}
        dynamic = [(i, a) for i in shapes for a in range(len(shapes[i])) if self.is_dynamic(i, a)]
        for leaf, axis in dynamic:
            node = self._recorded[leaf].shape[axis].node
            for symbol in node.expr.free_symbols:
                hints[symbol] = int(private.example_sizes(node.shape_env)[symbol])
                value = values.get(symbol, change(hints[symbol]))
                bounds = self.exported_program.range_constraints.get(symbol)
                if bounds is not None and (self._bounded is None or (leaf, axis) in self._bounded):
                    value = int(min(max(value, bounds.lower), bounds.upper))
                values[symbol] = value
        _relate(values, hints, conditions(self.exported_program))
        for leaf, axis in dynamic:
            shapes[leaf][axis] = int(self._recorded[leaf].shape[axis].node.expr.subs(values))
        return shapes

    def intermediates(self, sample: Sample) -> Iterator[Intermediate]:
        exported = self.exported_program
        with on_copies([*exported.state_dict.values(), *exported.constants.values()]):
            yield from self._interpret(sample)

    def _interpret(self, sample: Sample) -> Iterator[Intermediate]:
        exported = self.exported_program
        interpreter = fx.Interpreter(exported.graph_module)
        stored = {**exported.state_dict, **exported.constants}
        leaves = iter(sample.cloned().leaves)
        for node, spec in self._specs.items():
            value = next(leaves) if spec.kind is InputKind.USER_INPUT else stored.get(spec.target)
            interpreter.env[node] = value
        for node in exported.graph.nodes:
            if node.op in ("placeholder", "output") or "_assert" in str(node.target):
                continue
            with torch.no_grad():
                result = interpreter.env[node] = interpreter.run_node(node)
            if node.op == "get_attr" or node.target.__name__ == "getitem":
                continue
            for path, leaf in pytree.tree_leaves_with_path(result):
                if isinstance(leaf, torch.Tensor):
                    suffix = "".join(f"_{getattr(key, 'idx', '')}" for key in path)
                    yield Intermediate(node.name + suffix, node.name, leaf)

    def save(self, stem: Path) -> Path:
        path = stem.with_suffix(".pt2")
        torch.export.save(self.exported_program, path)
        return path
