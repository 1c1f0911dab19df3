"""Runs the core on a source, as often as it takes to settle domains and decompositions."""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from opweave import _core
from opweave._source import Source, Walk
from opweave._translations import PLUGIN_NAME, Handler, Translations
from opweave._weights import Weights
from opweave.errors import ConversionError, UsageError, warn

_PLUGINS = Path("share", "opweave", "plugins")
# Decompositions of decompositions end in a few steps, or in ops that nothing translates.
_DEEPEST_DECOMPOSITION = 4


@functools.cache
def installation() -> Path:
    """The prefix that the package was installed to, whatever the scheme."""
    for folder in Path(__file__).absolute().parents:
        if (folder / "share" / "opweave" / "defaults.yaml").is_file():
            return folder
    raise UsageError(f"share/opweave is in no folder above {__file__}\n  help: reinstall opweave")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Axis names are (position of the input or name of the output, axis, name)."""

    plugins: Sequence[str] = ()
    target: str = ""
    fallback: str = ""
    opset: int | None = None
    domain_versions: Mapping[str, int] = dataclasses.field(default_factory=dict)
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    input_axes: Sequence[tuple[str, int, str]] = ()
    output_axes: Sequence[tuple[str, int, str]] = ()
    weights: _core.Weights = _core.Weights.initializers
    replaced_weights: Mapping[str, torch.Tensor] = dataclasses.field(default_factory=dict)
    expose_state: bool = False
    expose_intermediates: bool = False
    optimize: bool = True
    function_modules: Sequence[str] = ()
    table: Mapping[str, Handler] = dataclasses.field(default_factory=dict)
    table_signatures: Sequence[str] = ()

    def options(self) -> _core.Options:
        options = _core.Options()
        options.prefix = installation()
        options.plugin_folders = [Path(sys.prefix, _PLUGINS)]
        options.plugins = self.plugins
        options.target = self.target
        options.fallback = self.fallback
        options.opset = self.opset
        options.domain_versions = self.domain_versions
        options.input_names = self.input_names
        options.output_names = self.output_names
        options.input_axis_names = [_core.AxisName(*axis) for axis in self.input_axes]
        options.output_axis_names = [_core.AxisName(*axis) for axis in self.output_axes]
        options.weights = self.weights
        options.expose_state = self.expose_state
        options.expose_intermediates = self.expose_intermediates
        options.optimize = self.optimize
        options.function_modules = self.function_modules
        return options


@dataclasses.dataclass(frozen=True)
class Converted:
    model: _core.Conversion
    weights: Weights

    @property
    def report(self) -> _core.Report:
        return self.model.report


class _Converter:
    def __init__(self, source: Source, settings: Settings) -> None:
        self._source = source
        self._settings = settings
        self._domains: dict[str, int] = {}

    def run(self, decomposed: set[str]) -> Converted:
        settings = self._settings
        need_data = settings.weights is not _core.Weights.inputs
        walk = Walk(
            Weights(settings.replaced_weights, need_data=need_data),
            Translations(settings.table, settings.domain_versions, self._domains),
            decomposed,
        )
        self._source.walk(walk)
        walk.program.signatures = [*walk.program.signatures, *settings.table_signatures]
        while True:
            model = _core.convert(walk.program, settings.options(), *walk.translations.plugin())
            if not walk.translations.has_new_domains:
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


def convert(source: Source, settings: Settings) -> Converted:
    """Raises ConversionError if the model cannot be converted."""
    converter = _Converter(source, settings)
    result = converter.run(set())
    if result.report.has_errors:
        result = _with_decompositions(converter, result)
    if settings.table or source.exported_program is None:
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
