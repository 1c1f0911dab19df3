"""An ExportedProgram as a captured model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch.export.graph_signature import ConstantArgument, InputKind

from opweave._exported.walker import FxWalker
from opweave._frontend.captured import CapturedModel, Intermediate, Walk
from opweave._frontend.sample import Sample
from opweave._torch.private import pytree


class ExportedModel(CapturedModel):
    """`bounded` holds the (leaf, axis) pairs whose range the user chose; None stands for all."""

    exported_program: torch.export.ExportedProgram

    def __init__(
        self,
        exported: torch.export.ExportedProgram,
        eager: Callable[..., Any] | None = None,
        example: Sample | None = None,
        bounded: Collection[tuple[int, int]] | None = None,
    ) -> None:
        self.exported_program = exported
        self.eager = eager or (lambda *args, **kwargs: exported.module()(*args, **kwargs))
        self._bounded = bounded
        nodes = exported.graph.find_nodes(op="placeholder")
        self._specs = dict(zip(nodes, exported.graph_signature.input_specs, strict=True))
        given = [node for node, spec in self._specs.items() if spec.kind is InputKind.USER_INPUT]
        self._recorded = [node.meta.get("val") for node in given]
        self.inputs = {
            leaf: node.name
            for leaf, node in enumerate(given)
            if not isinstance(self._specs[node].arg, ConstantArgument)
        }
        self.example = example or Sample(self._recorded, exported.call_spec.in_spec)
        if example is None and exported.example_inputs:
            self.example = self.example.like(*exported.example_inputs)

    def walk(self, walk: Walk) -> None:
        FxWalker(self.exported_program, walk).run()

    def is_dynamic(self, leaf: int, axis: int) -> bool:
        size = self._recorded[leaf].shape[axis]
        return isinstance(size, torch.SymInt) and not size.node.expr.is_number

    def other_shapes(self, change: Callable[[int], int]) -> dict[int, list[int]]:
        shapes = {
            leaf: list(value.shape)
            for leaf, value in enumerate(self._recorded)
            if isinstance(value, torch.Tensor)
        }
        values: dict[Any, int] = {}
        dynamic = [(i, a) for i in shapes for a in range(len(shapes[i])) if self.is_dynamic(i, a)]
        for leaf, axis in dynamic:
            node = self._recorded[leaf].shape[axis].node
            for symbol in node.expr.free_symbols:
                value = values.get(symbol, change(int(node.shape_env.backed_var_to_val[symbol])))
                bounds = self.exported_program.range_constraints.get(symbol)
                if bounds is not None and (self._bounded is None or (leaf, axis) in self._bounded):
                    value = int(min(max(value, bounds.lower), bounds.upper))
                values[symbol] = value
        for leaf, axis in dynamic:
            shapes[leaf][axis] = int(self._recorded[leaf].shape[axis].node.expr.subs(values))
        return shapes

    def intermediates(self, sample: Sample) -> Iterator[Intermediate]:
        exported = self.exported_program
        interpreter = fx.Interpreter(exported.graph_module)
        stored = {**exported.state_dict, **exported.constants}
        leaves = iter(sample.cloned().leaves)
        for node, spec in self._specs.items():
            value = next(leaves) if spec.kind is InputKind.USER_INPUT else stored.get(spec.target)
            interpreter.env[node] = value.clone() if spec.kind is InputKind.BUFFER else value  # type: ignore[union-attr]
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
