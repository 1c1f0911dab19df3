"""Runs the core on a captured model, as often as it takes to settle domains and decompositions."""

from __future__ import annotations

import dataclasses
import operator

from opweave import _core
from opweave._conversion.settings import Settings
from opweave._frontend.captured import CapturedModel, Walk
from opweave._frontend.weights import WeightStore
from opweave._translations.plugin import PLUGIN_NAME, PythonPlugin
from opweave.errors import ConversionError, warn

# Decompositions of decompositions end in a few steps, or in ops that nothing translates.
_DEEPEST_DECOMPOSITION = 4


@dataclasses.dataclass(frozen=True)
class Converted:
    model: _core.Conversion
    weights: WeightStore

    @property
    def report(self) -> _core.Report:
        return self.model.report


class _Converter:
    def __init__(self, captured: CapturedModel, settings: Settings) -> None:
        self._captured = captured
        self._settings = settings
        self._domains: dict[str, int] = {}

    def _attribute(self, path: str) -> object:
        """What a module row reads by a path such as "norm.eps"; NotImplemented if nothing."""
        try:
            return operator.attrgetter(path)(self._captured.eager.model)
        except AttributeError:
            return NotImplemented

    def run(self, decomposed: set[str]) -> Converted:
        settings = self._settings
        need_data = settings.weights is not _core.Weights.inputs
        walk = Walk(
            WeightStore(settings.replaced_weights, settings.weight_names, need_data=need_data),
            PythonPlugin(settings.table, settings.domain_versions, self._domains),
            decomposed,
        )
        self._captured.walk(walk)
        walk.program.signatures = [*walk.program.signatures, *settings.table_signatures]
        while True:
            plugin = walk.translations.plugin()
            model = _core.convert(walk.program, settings.options(), *plugin, self._attribute)
            if not walk.translations.has_new_domains:
                walk.weights.end_conversion()
                return Converted(model, walk.weights)


def _unsupported(report: _core.Report) -> set[str]:
    failed = [d.step for d in report.diagnostics if d.code == "unsupported-op"]
    steps = report.steps if failed else []
    return {steps[step].name for step in failed if step is not None}


def _root(name: str) -> str:
    """The node of the program that a piece of a decomposition came from."""
    return name.partition("/")[0]


def _with_decompositions(converter: _Converter, first: Converted) -> Converted:
    result, tried, decomposed = first, set[str](), set[str]()
    for _ in range(_DEEPEST_DECOMPOSITION):
        untried = _unsupported(result.report) - tried
        if not untried:
            break
        tried |= untried
        decomposed |= untried
        result = converter.run(decomposed)
    # An error should name the user's op, not a piece of a decomposition that did not help.
    in_vain = {_root(step.name) for step in result.report.steps if step.outcome == "failed"}
    if in_vain & decomposed:
        decomposed = {name for name in decomposed if _root(name) not in in_vain}
        result = converter.run(decomposed) if decomposed else first
    ops = {step.name: step.op for step in first.report.steps}
    for index, step in enumerate(result.report.steps):
        if _root(step.name) in decomposed:
            decomposed.remove(_root(step.name))
            op = ops[_root(step.name)]
            message = f"{op} has no translation, so PyTorch's decomposition of it is used"
            result.report._add_warning("decomposed-op", message, index)
    return result


def _note_declined_translations(report: _core.Report) -> None:
    for index, step in enumerate(report.steps):
        for attempt in step.attempts if step.outcome != "failed" else ():
            if attempt.plugin == PLUGIN_NAME and attempt.reason:
                message = f"your translation of {step.op} is not used: {attempt.reason}"
                report._add_warning("declined-translation", message, index)


def convert(captured: CapturedModel, settings: Settings) -> Converted:
    """Raises ConversionError if the model cannot be converted."""
    converter = _Converter(captured, settings)
    result = converter.run(set())
    if result.report.has_errors:
        result = _with_decompositions(converter, result)
    if settings.table or captured.finds_translations:
        _note_declined_translations(result.report)
    if result.report.has_errors:
        raise ConversionError(result.report)
    return result


def pass_on_warnings(report: _core.Report) -> None:
    warnings = [each for each in report.diagnostics if each.severity == "warning"]
    steps = report.steps if warnings else []
    for each in warnings:
        location = "" if each.step is None else steps[each.step].location
        lines = [f"{each.message} ({location})" if location else each.message, *each.details]
        warn("\n  ".join(lines + ([f"help: {each.help}"] if each.help else [])))
