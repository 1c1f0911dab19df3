"""A run of forward as a captured model."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from opweave import _core
from opweave._direct import sources
from opweave._direct.capture import Capture
from opweave._direct.evaluation import Evaluation, in_earnest
from opweave._direct.run import Run
from opweave._direct.tape import Step, Type, values_in
from opweave._direct.walker import Names, TapeWalker
from opweave._frontend.captured import CapturedModel, Intermediate, Walk
from opweave._frontend.eager import Eager
from opweave._frontend.sample import Sample


def _decisions(run: Run) -> Iterator[tuple[str, str]]:
    found = run.recorder.decisions.outcomes
    for source, outcomes in map(found.__getitem__, sorted(found)):
        # Beside a node, a formula has only computed its condition.
        has_node = "an If" in outcomes or "a Loop" in outcomes
        said = "; ".join(x for x in outcomes if not (has_node and x.endswith(("formula", "way"))))
        line = sources.text(source)
        yield "decision", f"{sources.place(source)}: {said}" + f" | {line}" * bool(line)


class DirectModel(CapturedModel):
    """`export` gives what torch.export makes of the model, and is called only if that is wanted."""

    def __init__(
        self,
        capture: Capture,
        run: Run,
        eager: Eager,
        export: Callable[[], torch.export.ExportedProgram],
        *,
        inline_autograd: bool,
    ) -> None:
        self.example = run.request.sample
        self.inputs = run.request.inputs
        self.notes = list(_decisions(run))
        self.capture = capture
        self._run = run
        self._joins: dict[str, Step] = {}
        self._eager = eager
        self._export = export
        self._inline_autograd = inline_autograd

    @functools.cached_property
    def exported_program(self) -> torch.export.ExportedProgram:  # type: ignore[override]
        return self._export()

    @property
    def eager(self) -> Eager:
        return self._eager

    def walk(self, walk: Walk) -> None:
        walker = TapeWalker(self._run, walk, inline_autograd=self._inline_autograd)
        walker.run()
        self._joins = walker.joins

    def learns_from(self, report: _core.Report) -> bool:
        steps, errors = report.steps, [x for x in report.diagnostics if x.severity == "error"]
        # A branch fails with what it holds, which then tells more.
        errors.sort(key=lambda each: each.step is None or steps[each.step].op.startswith("prim::"))
        failures = [
            (
                None if each.step is None else self._joins.get(steps[each.step].name),
                ": ".join([each.message, *each.details[:1]]),
            )
            for each in errors
        ]
        return self._run.flow.has_joined and self.capture.avoid(failures)

    def is_dynamic(self, leaf: int, axis: int) -> bool:
        return (leaf, axis) in self._run.axes

    def other_shapes(self, change: Callable[[int], int]) -> dict[int, list[int]]:
        shapes = {leaf: list(self.example.leaves[leaf].shape) for leaf, _ in self._run.axes}
        symbols = dict.fromkeys(given.symbol for given in self._run.axes.values())
        # An axis may have to stay the sum of two others, as a mask of a cache and an input does.
        sums = {
            first.example + second.example: change(first.example) + change(second.example)
            for first, second in itertools.combinations(symbols, 2)
            if first.example and second.example
        }
        for (leaf, axis), given in self._run.axes.items():
            symbol = given.symbol
            size = max(sums.get(symbol.example, change(symbol.example)), symbol.lowest)
            size = size if symbol.highest is None else min(size, symbol.highest)
            shapes[leaf][axis] = max(size * given.factor + given.offset, 0)
        return shapes

    def intermediates(self, sample: Sample) -> Iterator[Intermediate]:
        recorder, names = self._run.recorder, Names()
        given = {value: sample.leaves[leaf] for leaf, value in self._run.inputs.items()}
        evaluation = Evaluation(recorder.main, recorder.leaves | given, only_constants=False)
        for step in recorder.main.steps:
            name = names(step)
            with in_earnest():
                evaluation.run(step)
            for index, value in enumerate(values_in(step.results)):
                if type(value.type) is Type:
                    variable = name if step.results is value else f"{name}_{index}"
                    yield Intermediate(variable, name, evaluation.read(value))

    def save(self, stem: Path) -> Path:
        path = stem.with_suffix(".pt2")
        torch.export.save(self.exported_program, path)
        return path
