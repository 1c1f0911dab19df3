"""The extension module: the core's Torch graph, its conversion, and the plugin interface."""

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias

import torch

version: str

# The Torch graph; see core/graph/program.hpp.

class Size: ...

class Sizes:
    def symbol(
        self, name: str, from_input: bool, lowest: int | None, highest: int | None, hint: int | None
    ) -> Size: ...
    def add(self, left: Size | int, right: Size | int, /) -> Size: ...
    def multiply(self, left: Size | int, right: Size | int, /) -> Size: ...
    def floor_divide(self, left: Size | int, right: Size | int, /) -> Size: ...
    def modulo(self, left: Size | int, right: Size | int, /) -> Size: ...
    def min(self, left: Size | int, right: Size | int, /) -> Size: ...
    def max(self, left: Size | int, right: Size | int, /) -> Size: ...

class ElementType(enum.Enum):
    """Named as in PyTorch, numbered as in ONNX."""

    unknown = 0

class DType:
    def __init__(self, dtype: ElementType, /) -> None: ...

class Storage:
    def __init__(self, storage: torch.UntypedStorage, /) -> None: ...
    def stop_noting_reads(self) -> None: ...
    def release_pages(self) -> None:
        """Of a shared mapping of a file, give back the memory that reading it took."""

    def reads_differ(self) -> bool:
        """Whether any of the bytes that were read until then have changed."""

class TensorData:
    def __init__(
        self,
        dtype: ElementType,
        shape: Sequence[int],
        strides: Sequence[int],
        offset: int,
        storage: Storage,
        /,
    ) -> None: ...

class Variable: ...

Argument: TypeAlias = (
    bool | int | float | complex | str | DType | Variable | Graph | list[Argument] | None
)

class Graph:
    def add_input(self, input: Argument) -> None: ...
    def add_output(self, output: Argument) -> None: ...
    def add_node(
        self,
        op: str,
        arguments: list[Argument],
        keywords: Sequence[str],
        results: list[Argument],
        name: str,
        stack_trace: str,
        module_stack: str,
        /,
    ) -> None: ...

class Kind(enum.Enum):
    unknown = ...
    integer = ...
    floating = ...
    boolean = ...

class InputRole(enum.Enum):
    user = ...
    parameter = ...
    buffer = ...
    constant = ...
    literal = ...
    unused = ...

class OutputRole(enum.Enum):
    user = ...
    new_state = ...
    unused = ...

class Program:
    sizes: Sizes
    graph: Graph
    signatures: list[str]
    guards: list[str]
    def add_variable(self, name: str, kind: Kind, size: Size | int | None = None) -> Variable: ...
    def add_tensor(
        self,
        name: str,
        dtype: ElementType,
        shape: Sequence[Size | int],
        strides: Sequence[Size | int],
        offset: Size | int,
        device: str,
        /,
    ) -> Variable: ...
    def add_input(
        self, input: Argument, role: InputRole, name: str, data: TensorData | None = None
    ) -> None: ...
    def add_output(self, output: Argument, role: OutputRole, name: str) -> None: ...
    def add_module_call(
        self, path: str, inputs: list[Argument], outputs: list[Argument], /
    ) -> None: ...

def op_name(target: str, /) -> str: ...

# The report; see core/diagnostics/report.hpp.

class Attempt:
    """A row that was tried for an op. `reason` says why it declined, and is empty if it won."""

    plugin: str
    row: str
    reason: str

class Step:
    """One node of the captured program."""

    op: str
    name: str
    location: str
    outcome: Literal["translated", "fell_back", "failed", "dropped"]
    attempts: list[Attempt]

class Diagnostic:
    severity: Literal["note", "warning", "error"]
    code: str
    message: str
    step: int | None
    details: list[str]
    help: str

class PassRun:
    """A pass that has run, as it was asked for, and how many nodes it replaced."""

    name: str
    is_lossy: bool
    count: int

class Report:
    """What became of each op. `str` gives the diagnostics as the command prints them."""

    opset: int
    steps: list[Step]
    diagnostics: list[Diagnostic]
    passes: list[PassRun]
    has_errors: bool
    def format(self, ending: str, /) -> str:
        """The text of a ".html", ".json" or ".sarif" file."""

    def _add_note(self, code: str, message: str, step: int | None) -> None: ...
    def _add_warning(self, code: str, message: str, step: int, /) -> None: ...

def source_location(stack_trace: str, /) -> str: ...

# Converting; see core/convert/convert.hpp.

class AxisName:
    def __init__(self, value: str, axis: int, name: str, /) -> None: ...

class Weights(enum.Enum):
    initializers = ...
    overridable = ...
    inputs = ...

class Options:
    prefix: os.PathLike[str]
    plugin_folders: Sequence[os.PathLike[str]]
    plugins: Sequence[str]
    target: str
    passes: Sequence[str]
    fallback: str
    opset: int | None
    domain_versions: Mapping[str, int]
    input_names: Sequence[str]
    output_names: Sequence[str]
    input_axis_names: Sequence[AxisName]
    output_axis_names: Sequence[AxisName]
    weights: Weights
    expose_state: bool | None
    assume_finite: bool
    checks: bool
    optimize: bool
    expose_intermediates: bool
    function_modules: Sequence[str]

class Conversion:
    report: Report
    weight_bytes: int
    def write(self, path: str | os.PathLike[str], external_data: bool, /) -> bool: ...
    def serialize(self) -> bytes: ...

def convert(
    program: Program,
    options: Options,
    manifest: str,
    functions: Mapping[str, Callable[[Call], int]],
    module_attribute: Callable[[str], object],
    /,
) -> Conversion: ...
def module_class_patterns(options: Options, /) -> list[str]: ...
def write_serialized(
    model: bytes, path: str | os.PathLike[str], external_data: bool, /
) -> None: ...
def write_text_file(path: str | os.PathLike[str], text: str, /) -> None: ...

# The plugin interface; see plugin.h. Values are handles, and a failure raises Declined.

class Info:
    kind: int
    dtype: int
    is_constant: int
    length: int
    lowest: int
    real: float
    imag: float

class Call:
    opset: int
    result_count: int
    arguments: list[int]
    def decline(self, reason: str, /) -> int: ...
    def warn(self, message: str, /) -> None: ...
    def describe(self, value: int, /) -> Info: ...
    def text(self, value: int, /) -> str: ...
    def item(self, value: int, index: int, /) -> int: ...
    def shape(self, tensor: int, /) -> int: ...
    def contents(self, tensor: int, /) -> int: ...
    def make_literal(
        self, kind: int, integer: int = 0, real: float = 0.0, imag: float = 0.0, text: str = ""
    ) -> int: ...
    def make_list(self, items: Sequence[int], /) -> int: ...
    def make_constant(self, dtype: int, shape: Sequence[int], elements: bytes, /) -> int: ...
    def make_complex(self, real: int, imag: int, /) -> int: ...
    def to_tensor(self, value: int, dtype: int, /) -> int: ...
    def to_scalar(self, tensor: int, /) -> int: ...
    def state_type(self, tensor: int, dtype: int, shape: int, /) -> int: ...
    def invoke(
        self,
        op: str,
        arguments: Sequence[int],
        keywords: Sequence[str],
        output_count: int,
        exact: bool,
        /,
    ) -> int:
        """`keywords` names the last arguments."""

    def begin_subgraph(self) -> int: ...
    def subgraph_input(self, kind: int, dtype: int, shape: int, /) -> int: ...
    def end_subgraph(self, outputs: int, /) -> int: ...
    def abandon_subgraph(self) -> None: ...

# Driving the core op by op; see core/session/session.hpp.

class Recording:
    """What a front end knows of a tensor."""

    def __init__(
        self,
        dtype: ElementType,
        shape: Sequence[Size | int],
        strides: Sequence[Size | int] | None = None,
        offset: Size | int = 0,
    ) -> None: ...

class Operand:
    """A tensor, or a number that is known only at run time."""

    is_tensor: bool
    dtype: ElementType
    sizes: list[Size | int] | None
    strides: list[Size | int] | None

Given: TypeAlias = (
    bool | int | float | complex | str | DType | Size | Operand | Sequence[Given] | None
)

class ModuleCall: ...

class Session:
    sizes: Sizes
    def __init__(
        self,
        options: Options,
        manifest: str = "",
        functions: Mapping[str, Callable[[Call], int]] = ...,
        signatures: Sequence[str] = ...,
        state: set[str] = ...,
    ) -> None: ...
    def input(self, name: str, recording: Recording, /) -> Operand: ...
    def weight(
        self, role: InputRole, name: str, data: TensorData | None, recording: Recording
    ) -> Operand: ...
    def call(
        self,
        op: str,
        arguments: Sequence[Given],
        keywords: Sequence[str] = ...,
        results: Sequence[Recording] = ...,
        name: str = "",
        stack_trace: str = "",
    ) -> Given: ...
    def decide(self, condition: Given, /) -> bool | None: ...
    def assume(self, condition: Given, reason: str, stack_trace: str = "") -> None: ...
    def branch(
        self,
        condition: Given,
        if_true: Callable[[], Sequence[Given]],
        if_false: Callable[[], Sequence[Given]],
        stack_trace: str = "",
    ) -> list[Given]: ...
    def loop(
        self,
        limit: Given,
        starts: Given,
        initial: Sequence[Given],
        body: Callable[[Operand, list[Given]], tuple[Given, Sequence[Given], Sequence[Given]]],
        stack_trace: str = "",
    ) -> list[Given]:
        """`body` gives whether to go on, what to carry, and what to stack."""

    def enter(
        self, key: str, path: str, class_name: str, inputs: Sequence[Given], /
    ) -> ModuleCall: ...
    def leave(self, call: ModuleCall, outputs: Sequence[Given], /) -> None: ...
    def finish(self, outputs: Sequence[tuple[str, Given]], /) -> tuple[Conversion, set[str]]:
        """Also gives what `state` should have been."""

# The types of ops' results; see python/native/typist.cpp.

Extent: TypeAlias = Size | int

class Typist:
    """Of two equal sizes that it gives, one `is` the other."""

    def __init__(self, options: Options, /) -> None: ...
    def symbol(
        self, name: str, from_input: bool, lowest: int | None, highest: int | None, hint: int | None
    ) -> Size: ...
    def infer(
        self, op: str, arguments: list[object], keywords: Sequence[str], count: int, /
    ) -> list[object] | None:
        """A tensor goes in as a Recording, and comes out as (dtype, sizes). A float or a bool that
        is known only at run time is its Kind. `count` may tell how many results there are."""

    def decide(self, condition: Size, facts: Sequence[Extent], /) -> bool | None: ...
    def add(self, left: Extent, right: Extent, /) -> Extent: ...
    def subtract(self, left: Extent, right: Extent, /) -> Extent: ...
    def multiply(self, left: Extent, right: Extent, /) -> Extent: ...
    def floor_divide(self, left: Extent, right: Extent, /) -> Extent: ...
    def modulo(self, left: Extent, right: Extent, /) -> Extent: ...
    def min(self, left: Extent, right: Extent, /) -> Extent: ...
    def max(self, left: Extent, right: Extent, /) -> Extent: ...
    def less(self, left: Extent, right: Extent, /) -> Extent: ...
    def equal(self, left: Extent, right: Extent, /) -> Extent: ...
    def has_new_symbol(self, size: Size, /) -> bool: ...
    def symbols(self, size: Extent, /) -> list[Size]: ...
    def at_long_axes(self, size: Extent, /) -> int | None: ...
    def hint(self, size: Extent, /) -> int | None: ...
    def format(self, size: Extent, /) -> str: ...
    def range(self, size: Extent, /) -> tuple[int, int]: ...
    def copy_sizes_to(self, program: Program, /) -> None: ...
