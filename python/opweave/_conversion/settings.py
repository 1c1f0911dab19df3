"""What a conversion is asked for."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from opweave import _core
from opweave._installation import installation
from opweave._translations.plugin import Handler

_PLUGINS = Path("share", "opweave", "plugins")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Axis names are (position of the input or name of the output, axis, name)."""

    plugins: Sequence[str] = ()
    target: str = ""
    passes: Sequence[str] = ()
    fallback: str = ""
    opset: int | None = None
    domain_versions: Mapping[str, int] = dataclasses.field(default_factory=dict)
    input_names: Sequence[str] = ()
    output_names: Sequence[str] = ()
    input_axes: Sequence[tuple[str, int, str]] = ()
    output_axes: Sequence[tuple[str, int, str]] = ()
    weights: _core.Weights = _core.Weights.initializers
    weight_names: Mapping[str, str] = dataclasses.field(default_factory=dict)
    replaced_weights: Mapping[str, torch.Tensor] = dataclasses.field(default_factory=dict)
    expose_state: bool | None = None
    assume_finite: bool = False
    checks: bool = True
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
        options.passes = self.passes
        options.fallback = self.fallback
        options.opset = self.opset
        options.domain_versions = self.domain_versions
        options.input_names = self.input_names
        options.output_names = self.output_names
        options.input_axis_names = [_core.AxisName(*axis) for axis in self.input_axes]
        options.output_axis_names = [_core.AxisName(*axis) for axis in self.output_axes]
        options.weights = self.weights
        options.expose_state = self.expose_state
        options.assume_finite = self.assume_finite
        options.checks = self.checks
        options.expose_intermediates = self.expose_intermediates
        options.optimize = self.optimize
        options.function_modules = self.function_modules
        return options
