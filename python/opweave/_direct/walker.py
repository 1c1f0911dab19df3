"""Walks a tape into the core's graph."""

from __future__ import annotations

import collections
import functools
from typing import TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._core import InputRole, Kind, OutputRole
from opweave._direct import sources
from opweave._direct.facts import facts_of
from opweave._direct.fallback import decompose
from opweave._direct.inference import leaves
from opweave._direct.placed import placed_translation
from opweave._direct.run import Run
from opweave._direct.scripts import ScriptCall
from opweave._direct.tape import (
    EITHER,
    Block,
    Operator,
    Step,
    Type,
    Value,
    operands,
    values_in,
    values_read,
)
from opweave._frontend.captured import Walk
from opweave._torch.dtypes import element_type
from opweave._torch.ops import literal, signatures
from opweave.errors import UsageError

if TYPE_CHECKING:
    from opweave._direct.script_inliner import ScriptInliner

_KINDS = {int: Kind.integer, float: Kind.floating, bool: Kind.boolean}
_PLAIN = {int, float, bool, type(None)}


class Names:
    """As torch.fx gives them: "add", "add_1" and so on."""

    def __init__(self) -> None:
        self._counts: collections.Counter[str] = collections.Counter()

    def __call__(self, step: Step) -> str:
        op = step.op
        base = (op.name if type(op) is Operator else facts_of(op).base).rpartition(":")[2]
        count = self._counts[base]
        self._counts[base] += 1
        return f"{base}_{count}" if count else base


def _forms(result: Any) -> list[Any]:
    kinds = [each.type if type(each) is Value else None for each in leaves(result)]
    return [(x.dtype, len(x.sizes)) if type(x) is Type else None for x in kinds]


class TapeWalker:
    def __init__(self, run: Run, walk: Walk, *, inline_autograd: bool) -> None:
        self._inline_autograd = inline_autograd
        self._scripts: ScriptInliner | None = None
        self._run = run
        self._walk = walk
        self._program = walk.program
        self._variables: dict[Value, Any] = {}
        self._spelled: dict[Type, tuple[Any, ...]] = {}
        self._ops: dict[int, Any] = {}
        # By the name of each node, the innermost If or Loop of Python's that it is or lies in.
        self.joins: dict[str, Step] = {}
        self._join: Step | None = None

    def run(self) -> None:
        run, program = self._run, self._program
        for leaf, value in run.inputs.items():
            name = run.request.inputs[leaf]
            program.add_input(self._define(name, value), InputRole.user, name)
        self._add_weights()
        self._add_steps(run.recorder.main, program.graph, "", None)
        for name, output in run.outputs:
            program.add_output(self._argument(output), OutputRole.user, name)
        for weight in run.weights:
            if weight.value in run.updates:
                self._walk.add_new_state(
                    self._variables[run.updates[weight.value]], weight.names[0]
                )
        for path, inputs, outputs in run.module_calls:
            program.add_module_call(path, self._argument(inputs), self._argument(outputs))
        if self._scripts is not None:
            self._scripts.finish()
        program.signatures = [*program.signatures, *signatures(self._ops.values())]
        run.typist.copy_sizes_to(program)

    @functools.cached_property
    def _used(self) -> set[Value]:
        run = self._run
        outputs = values_in([output for _, output in run.outputs])
        return {*outputs, *run.updates.values(), *values_read(run.recorder.main)}

    def _is_used(self, value: Value) -> bool:
        return value in self._used

    def _add_weights(self) -> None:
        run = self._run
        for weight in run.weights:
            tensor, kind = weight.tensor, weight.value.type
            if (tensor.dtype, tensor.shape) != (kind.dtype, kind.shape):
                raise UsageError(
                    f"'{weight.names[0]}' has become {tensor.dtype} {list(tensor.shape)} since it "
                    "was captured\n  help: export the model again"
                )
            # A module's row finds a tied weight under the module's own path.
            has_all_names = run.request.keeps_module_calls and not tensor.is_meta
            for name in weight.names if has_all_names else weight.names[:1]:
                self._walk.add_weight(self._define(name, weight.value), name, tensor, weight.role)
        for count, value in enumerate(run.recorder.literals):
            name, tensor = f"literal_{count}", run.recorder.leaves[value]
            self._walk.add_weight(self._define(name, value), name, tensor, InputRole.literal)

    def _define(self, name: str, value: Any) -> Any:
        if type(value) is list:
            return [self._define(f"{name}_{index}", item) for index, item in enumerate(value)]
        if type(value) is not Value:
            return None
        kind = value.type
        if type(kind) is Type:
            spelled = self._spelled.get(kind)
            if spelled is None:
                # The core takes the layout for unknown unless each axis has a stride.
                strides, offset = kind.layout or ((), 0)
                spelled = element_type(kind.dtype), kind.sizes, strides, offset, "cpu"
                self._spelled[kind] = spelled
            variable = self._program.add_tensor(name, *spelled)
        else:
            size = value.size if kind is int else None
            variable = self._program.add_variable(name, _KINDS.get(kind, Kind.unknown), size)
        self._variables[value] = variable
        return variable

    def _argument(self, given: Any) -> Any:
        kind = type(given)
        if kind is Value:
            return self._variables[given]
        if kind in _PLAIN:
            return given
        return [self._argument(item) for item in given] if kind is list else literal(given)

    def _graph(self, given: Any, name: str) -> Any:
        """An argument that may be a block, or a list of blocks."""
        if type(given) is list:
            return [self._graph(item, f"{name}_{index}") for index, item in enumerate(given)]
        if type(given) is not Block:
            return self._argument(given)
        graph = _core.Graph()
        for index, value in enumerate(given.inputs):
            graph.add_input(self._define(f"{name}.input_{index}", value))
        self._add_steps(given, graph, f"{name}.", None)
        for output in given.outputs:
            graph.add_output(self._argument(output))
        return graph

    def _add_steps(
        self, block: Block, graph: _core.Graph, prefix: str, origin: Step | None
    ) -> None:
        """The steps of a decomposition take their source from `origin`."""
        names, decomposed = Names(), self._walk.decomposed
        for step in block.steps:
            name, outer = prefix + names(step), self._join
            if step.region is not None and step.args and type(step.args[-1]) is Block:
                self._join = step
            if self._join is not None:
                self.joins[name] = self._join
            if type(getattr(step.op, "function", None)) is ScriptCall:
                self._add_script(step, graph, name)
            elif step.op is EITHER:
                self._variables[step.results] = self._variables[step.args[0]]
            elif name not in decomposed or not self._add_pieces(step, graph, name, origin or step):
                self._add_node(step, graph, name, origin or step)
            self._join = outer

    def _add_node(self, step: Step, graph: _core.Graph, name: str, origin: Step) -> None:
        keywords = [""] * len(step.args) + list(step.kwargs) if step.kwargs else []
        given = [*step.args, *step.kwargs.values()]
        is_tuple = True
        if type(step.op) is Operator:
            op, arguments = step.op.name, self._graph(given, name)
        elif placed := placed_translation(step, self._is_used):
            distinct = self._argument(list(dict.fromkeys(operands(step))))
            op, arguments = self._walk.translations.place(*placed, distinct)
            keywords = []
        else:
            facts = facts_of(step.op)
            op, arguments, is_tuple = facts.name, self._argument(given), len(facts.returned) != 1
            self._ops[id(facts)] = step.op
        defined = self._define(name, step.results)
        results = defined if is_tuple and type(defined) is list else [defined]
        trace = sources.stack_trace(origin.source)
        results = [] if step.results is None else results
        graph.add_node(
            op, arguments, keywords or [""] * len(arguments), results, name, trace, origin.modules
        )

    def _add_script(self, step: Step, graph: _core.Graph, name: str) -> None:
        from opweave._direct.script_inliner import ScriptInliner

        if self._scripts is None:
            weights = [(each.tensor, self._variables[each.value]) for each in self._run.weights]
            self._scripts = ScriptInliner(
                self._walk, self._run.request.model, weights, self._inline_autograd
            )
        given, results = self._argument(step.args), self._define(name, step.results)
        self._scripts.add(step.op.function, graph, name, given, results)

    def _add_pieces(self, step: Step, graph: _core.Graph, name: str, origin: Step) -> bool:
        with torch.autocast("cpu", enabled=False):
            pieces = decompose(self._run.recorder, step)
        if pieces is None or _forms(pieces.outputs) != _forms(step.results):
            self._walk.decomposed.remove(name)
            return False
        for inner, outer in zip(pieces.inputs, dict.fromkeys(operands(step)), strict=True):
            self._variables[inner] = self._variables[outer]
        self._add_steps(pieces, graph, f"{name}/", origin)
        for result, output in zip(leaves(step.results), leaves(pieces.outputs), strict=True):
            if type(result) is Value:
                self._variables[result] = self._argument(output)
        return True
