"""Which ONNX ops and dtypes the installed ONNX Runtime's CPU provider can run, at each opset."""

import functools
from collections.abc import Iterator

import onnx
from onnxruntime.capi import _pybind_state as runtime

OPSETS = range(7, 27)
# ONNX's names for them, and the manifests'.
DTYPES = {"float": "float32", "double": "float64"} | {
    name: name
    for name in "float16 bfloat16 bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()  # noqa: SIM905
}
OPEN_ENDED = 2**31 - 1


@functools.cache
def schemas(opset: int) -> dict[str, onnx.defs.OpSchema]:
    history = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version)
    newest = {s.name: s for s in history if not s.domain and s.since_version <= opset}
    return {name: schema for name, schema in newest.items() if not schema.deprecated}


def data_position(op: str) -> int:
    """The input whose dtype picks the kernel."""
    return 1 if op == "Where" else 0


def dtypes_among(types: list[str] | set[str]) -> set[str]:
    return {ours for theirs, ours in DTYPES.items() if f"tensor({theirs})" in types}


def accepted_dtypes(schema: onnx.defs.OpSchema) -> set[str]:
    if not schema.inputs:
        return set(DTYPES.values())
    return dtypes_among(schema.inputs[data_position(schema.name)].types)


@functools.cache
def cpu_kernels() -> list[runtime.opkernel.KernelDef]:
    kernels = runtime.get_all_opkernel_def()
    return [k for k in kernels if k.provider == "CPUExecutionProvider" and not k.domain]


def kernels_of(schema: onnx.defs.OpSchema) -> Iterator[runtime.opkernel.KernelDef]:
    for kernel in cpu_kernels():
        first, last = kernel.version_range
        # An open-ended kernel serves only the version that it was written for.
        last = first if last == OPEN_ENDED else last
        if kernel.op_name == schema.name and first <= schema.since_version <= last:
            yield kernel


def runnable_dtypes(schema: onnx.defs.OpSchema) -> set[str]:
    accepted = accepted_dtypes(schema)
    variable = schema.inputs[data_position(schema.name)].type_str if schema.inputs else None
    found: set[str] = set()
    for kernel in kernels_of(schema):
        types = kernel.type_constraints.get(variable)
        found |= accepted if types is None else dtypes_among(types)
    body = ("has_function", "has_context_dependent_function")  # absent from the type stubs
    if not found and any(getattr(schema, name) for name in body):
        found = {"float32"}  # the runtime inlines the op's body
    if "float32" in found:
        found.add("float16")  # the runtime adds the casts
    return found & accepted
