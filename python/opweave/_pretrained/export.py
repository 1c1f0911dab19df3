"""`opweave.export_pretrained`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from opweave._conversion.program import Program
from opweave._export.export import export
from opweave._pretrained.destination import Destination
from opweave._pretrained.extras import require
from opweave._pretrained.genai import write_genai_config
from opweave._pretrained.graphs import Graph, GraphModule
from opweave._pretrained.hub import Source
from opweave._pretrained.loading import Pretrained, load, read_task
from opweave._pretrained.planning import make_plan
from opweave._pretrained.tasks import task_name
from opweave._pretrained.usage import usage
from opweave._pretrained.weights import running_eagerly
from opweave.errors import warn

_OPTIONS = {
    *("opset_version", "plugins", "target", "passes", "fallback", "expose_state"),
    *("assume_finite", "checks", "optimize", "report", "custom_translation_table"),
}
_GENAI_TARGETS = None, "default", "onnxruntime"


@dataclasses.dataclass(frozen=True)
class PretrainedExport:
    """`files` gives their sizes in bytes, and `usage` is Python code that runs the model.

    `largest_error` is against eager PyTorch, or None if the model was not verified.
    """

    task: str
    files: dict[Path, int]
    largest_error: float | None
    usage: str

    def __str__(self) -> str:
        width = max(len(str(path)) for path in self.files)
        files = (f"  {path!s:{width}}  {_size(size):>9}\n" for path, size in self.files.items())
        error = self.largest_error
        verdict = "not verified" if error is None else f"largest error against PyTorch: {error:.2g}"
        return f"wrote, for {self.task}:\n{''.join(files)}{verdict}\nto run it:\n\n{self.usage}"


def _size(count: int) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


@contextlib.contextmanager
def _quiet_libraries() -> Iterator[None]:
    """No progress bars, and no notes on loading: we check the weights ourselves."""
    from transformers.utils import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


def _convert(graph: Graph, loaded: Pretrained, options: Mapping[str, Any]) -> Program:
    return export(
        GraphModule(graph, loaded.module),
        tuple(graph.example.tensors.values()),
        input_names=list(graph.example.tensors),
        output_names=list(graph.outputs),
        dynamic_axes={**graph.example.axes, **graph.outputs},
        **options,
    )


def _fits_in_memory(folder: Path) -> bool:
    """The runtime holds the weights, and a rearranged copy of them."""
    needed = 2 * sum(each.stat().st_size for each in folder.iterdir())
    return needed < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def export_pretrained(
    name: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    task: str | None = None,
    trust_remote_code: bool = False,
    verify: bool = True,
    verbose: bool = False,
    fixed_axes: Mapping[str, int] | None = None,
    external_data: bool = False,
    **options: Any,
) -> PretrainedExport:
    """Export a model of transformers, timm or sentence-transformers; see docs/pretrained.md.

    Args:
        name: The model's name on the Hugging Face hub, or its folder.
        folder: Where the ONNX files go, with the config, the tokenizer and the preprocessor.
        task: By default, the one that the model's config shows.
        trust_remote_code: Lets code from the model's repository run.
        verify: Compares the files in ONNX Runtime with the model, before they are put in place.
        verbose: Prints each stage as it starts.
        fixed_axes: Sizes for axes that would be dynamic, such as {"batch_size": 1}.
        external_data: Puts the weights in a second file, as is otherwise done past 1.5 GiB.
        options: These arguments of `export`: opset_version, plugins, target, passes, fallback,
            expose_state, assume_finite, checks, optimize, report, custom_translation_table.

    Raises:
        UsageError: The model cannot be found or loaded, or an option is faulty.
        CaptureError, ConversionError, VerificationError: As for `export`.
    """
    for unknown in sorted(options.keys() - _OPTIONS):
        raise TypeError(f"export_pretrained() got an unexpected keyword argument '{unknown}'")
    started = time.monotonic()

    def say(stage: str) -> None:
        if verbose:
            print(f"[{time.monotonic() - started:5.1f} s] {stage}", flush=True)

    asked = None if task is None else task_name(task)
    require("transformers", "transformers")
    if verify:
        require("onnxruntime", "run")
    with _quiet_libraries():
        source = Source(name, trust_remote_code=trust_remote_code)
        destination = Destination(folder, source)
        chosen = read_task(source, asked)
    say(f"loading {source.name} for {chosen.name}")
    with contextlib.nullcontext() if verbose and sys.stderr.isatty() else _quiet_libraries():
        source.fetch_weights()
    with _quiet_libraries(), destination.staging() as staged:
        loaded = load(source, chosen, staged)
        plan = make_plan(loaded, fixed_axes or {})
        programs = {}
        for graph in plan.graphs:
            say(f"converting {graph.file}")
            programs[graph.file] = _convert(graph, loaded, options)
            programs[graph.file].save(staged / graph.file, external_data=external_data)
        loaded.save_descriptions(staged)
        is_plain = not (fixed_axes or options.get("plugins") or options.get("fallback"))
        if chosen.generates and is_plain and options.get("target") in _GENAI_TARGETS:
            write_genai_config(loaded, plan, staged)
        error = None
        if verify and not _fits_in_memory(staged):
            warn("the model is not verified, as ONNX Runtime could not hold it in this memory")
        elif verify:
            from opweave._pretrained.checking import largest_error

            say("verifying it in ONNX Runtime")
            is_lossy = any(run.is_lossy for each in programs.values() for run in each.report.passes)
            with running_eagerly(loaded.module):
                error = largest_error(plan, staged, is_lossy=is_lossy)
        files = {path: path.stat().st_size for path in destination.publish(staged, programs)}
    say("done")
    return PretrainedExport(chosen.name, files, error, usage(loaded, plan, destination.folder))
