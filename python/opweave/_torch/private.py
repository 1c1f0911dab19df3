"""Every use of a name that torch keeps private. Any release may move these.

One that is missing raises an error as soon as it is needed; nothing here has a quiet substitute.
"""

from __future__ import annotations

import contextlib
import pkgutil
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _python_dispatch
from torch.utils import _pytree as pytree

from opweave._torch.patching import patched
from opweave.errors import UsageError

__all__ = ["pytree"]

# These are attributes of this module. Each is imported on first use, as some take a second.
NAMES = {
    "HigherOrderOperator": "torch._ops:HigherOrderOperator",
    "OpOverload": "torch._ops:OpOverload",
    "OpOverloadPacket": "torch._ops:OpOverloadPacket",
    "OperatorBase": "torch._ops:OperatorBase",
    "PythonPrinter": "torch.utils._sympy.printers:PythonPrinter",
    "UserError": "torch._dynamo.exc:UserError",
    "are_transforms_active": "torch._C:_are_functorch_transforms_active",
    "assert_scalar": "torch:ops.aten._assert_scalar.default",
    "check": "torch:_check",
    "create_function_from_graph": "torch._C:_create_function_from_graph",
    "decomposition_table": "torch._decomp:decomposition_table",
    "decompositions": "torch._decomp.decompositions:",
    "detect_fake_mode": "torch._guards:detect_fake_mode",
    "enable_python_dispatcher": "torch._dispatch.python:enable_python_dispatcher",
    "has_kernel": "torch._C:_dispatch_has_kernel",
    "is_any_autocast_enabled": "torch._C:_is_any_autocast_enabled",
    "is_fake": "torch._subclasses.fake_tensor:is_fake",
    "is_transformed": "torch._C:_functorch.is_functorch_wrapped_tensor",
    "is_traceable_wrapper_subclass": "torch.utils._python_dispatch:is_traceable_wrapper_subclass",
    "math_attention": "torch._higher_order_ops.flex_attention:math_attention",
    "map_like_dynamic_shapes": "torch.export.dynamic_shapes:_tree_map_with_path",
    "pad_packed_sequence": "torch:_pad_packed_sequence",
    "pad_packed_sequence_op": "torch:ops.aten._pad_packed_sequence.default",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed:torch.ops.quantized_decomposed",
    "scan": "torch._higher_order_ops.scan:scan_op",
    "without_subclass_functions": "torch._C:DisableTorchFunctionSubclass",
    "without_torch_function": "torch._C:DisableTorchFunction",
}
_COMPOSITE = torch.DispatchKey.CompositeImplicitAutograd


def _find(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise UsageError(
            f"torch {torch.__version__} has no {path.replace(':', '.').rstrip('.')}, which opweave "
            "needs\n  help: upgrade opweave, or install a torch from 2.9 to 2.16"
        ) from error


def __getattr__(name: str) -> Any:
    if name not in NAMES:
        raise AttributeError(name)
    found = globals()[name] = _find(NAMES[name])
    return found


def _setting(module: str, name: str, value: Any) -> contextlib.AbstractContextManager[None]:
    # Setting a name that torch no longer reads would pass unnoticed.
    _find(f"{module}:{name}")
    return patched(_find(f"{module}:"), name, value)


def in_onnx_export() -> contextlib.AbstractContextManager[None]:
    return _setting("torch.onnx._internal.exporter._flags", "_is_onnx_exporting", True)


# Modules and programs


def registries(module: torch.nn.Module) -> list[Any]:
    """The dicts of its own parameters and buffers."""
    return [module._parameters, module._buffers]


def forward_hooks(module: torch.nn.Module) -> list[Any]:
    return [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]


@contextlib.contextmanager
def buffer_assignment_hooks() -> Iterator[list[Any]]:
    """Gathers the handles of the hooks by which torch.export sees assignments to buffers."""
    module, name = "torch.export._trace", "register_buffer_assignment_hook"
    original, handles = _find(f"{module}:{name}"), []

    def register(*args: Any) -> Any:
        handles.append(original(*args))
        return handles[-1]

    with _setting(module, name, register):
        yield handles


def children(spec: Any) -> list[Any]:
    """Of a TreeSpec. torch 2.9 has only the attribute, which later releases warn of."""
    return list(spec.children() if hasattr(spec, "children") else spec.children_specs)


def guards_code(exported: torch.export.ExportedProgram) -> list[str]:
    return list(exported._guards_code)


# Ops


def schema(op: Any) -> Any:
    return op._schema


def overload_of(custom: torch.library.CustomOpDef) -> Any:
    return custom._opoverload


def is_composite(op: Any) -> bool:
    return bool(op._can_decompose())


def run_composite(op: Any, *args: Any) -> Any:
    """Runs the op's own kernel, past any that was registered in Python."""
    return op._op_dk(_COMPOSITE, *args)


@contextlib.contextmanager
def python_kernel(op: Any, kernel: Callable[..., Any]) -> Iterator[None]:
    """Puts `kernel` in the place of all that torch.export would run for a composite op."""
    _find(NAMES["decompositions"])  # registers the kernels that are set aside here
    before = dict(op.py_kernels)
    try:
        op.py_kernels.update(dict.fromkeys([_COMPOSITE, *before], kernel))
        op._dispatch_cache.clear()
        yield
    finally:
        op.py_kernels.clear()
        op.py_kernels.update(before)
        op._dispatch_cache.clear()


# Tensors and sizes


def version(tensor: torch.Tensor) -> int:
    return int(tensor._version)


def identity(storage: torch.UntypedStorage) -> int:
    return int(storage._cdata)


def unsimplified(size: torch.SymInt) -> Any:
    return size.node._expr


def example_sizes(shape_env: Any) -> Any:
    """By symbol. torch 2.9 has another name for them."""
    is_recent = hasattr(shape_env, "backed_var_to_val")
    return shape_env.backed_var_to_val if is_recent else shape_env.var_to_val


def depends_on_data(symbol: Any) -> bool:
    symbols = _find("torch.utils._sympy.symbol:")
    return bool(symbols.symbol_is_type(symbol, symbols.SymT.UNBACKED_INT))


def sizes_of_one_kept_open() -> Any:
    """A context in which torch.export does not take an example's sizes 0 and 1 for constants."""
    return _find("torch.fx.experimental._config:").patch(backed_size_oblivious=True)


# Stand-ins

TENSOR_ASSERTIONS = torch._assert, torch._assert_async
_DISPATCH_KEYS = torch._C.DispatchKey


class DispatchMode(_python_dispatch.TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # That would import all of torch._dynamo.
        return False


class Wrapper(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]


class SymNodeBase:
    """What torch looks up on the node of a symbolic number, to find that it has no ShapeEnv."""

    shape_env = expr = hint = _hint = None

    def _graph_repr(self) -> Any:
        return self.str()  # type: ignore[attr-defined]


def make_wrapper(cls: Any, dtype: torch.dtype, device: torch.device) -> Any:
    """A tensor without data, which is asked for its sizes through __torch_dispatch__."""
    made = torch.Tensor._make_wrapper_subclass(
        cls, (), dtype=dtype, device=device, dispatch_sizes_strides_policy="sizes"
    )
    torch._C._set_throw_on_mutable_data_ptr(made)
    return made


def runs_its_own_ops(tensor: torch.Tensor) -> bool:
    kind = type(tensor)
    if kind is torch.nn.Parameter or kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__:
        return False
    return not isinstance(tensor, torch._subclasses.FakeTensor)


def frame(depth: int = 0) -> Any:
    return sys._getframe(depth + 1)


def below_autograd() -> Any:
    keys = torch._C.DispatchKeySet(_DISPATCH_KEYS.AutogradFunctionality)
    return torch._C._ExcludeDispatchKeyGuard(keys.add(_DISPATCH_KEYS.ADInplaceOrView))


@contextlib.contextmanager
def without_interception() -> Iterator[None]:
    """No mode, no subclass and no autocast sees the ops that run within."""
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableAutocast(),
        torch._C._DisableFuncTorch(),
        torch._C._DisableTorchDispatch(),
    ):
        yield


def is_intercepting() -> bool:
    """Whether this thread is outside `without_interception`."""
    return not torch._C._dispatch_tls_is_dispatch_key_excluded(_DISPATCH_KEYS.Python)


def fake_kernel(op: Any) -> Any:
    entry = _find("torch._library.simple_registry:singleton").find(op._name)
    return entry.fake_impl.kernel


def fake_kernel_context(context: Any) -> Any:
    """Makes `context` what torch.library.get_ctx gives."""
    return _find("torch._library.fake_impl:set_ctx_getter")(lambda: context)


def _higher_order_ops_uncompiled(thread: int) -> contextlib.AbstractContextManager[None]:
    utilities, name = _find("torch._higher_order_ops.utils:"), "_hop_compile_and_call"
    if not hasattr(utilities, name):  # older releases call torch.compile, which obeys the stance
        return contextlib.nullcontext()
    compile_and_call = getattr(utilities, name)

    def call(function: Any, args: Any, kwargs: Any = None) -> Any:
        if threading.get_ident() != thread:
            return compile_and_call(function, args, kwargs)
        return function(*args, **(kwargs or {}))

    return patched(utilities, name, call)


def _generic_scans_as_ops(thread: int) -> contextlib.AbstractContextManager[None]:
    """`associative_scan` halves its input in Python, which never ends for a dynamic length."""
    module, name = "torch._higher_order_ops.associative_scan", "generic_associative_scan"
    halving, op = _find(f"{module}:{name}"), _find(f"{module}:associative_scan_op")

    def scan(combine: Any, leaves: Any, dim: int = 0, additional_inputs: Any = ()) -> Any:
        if threading.get_ident() != thread or type(leaves[0].shape[dim]) is int:
            return halving(combine, leaves, dim, additional_inputs)

        def combine_rows(*rows: Any) -> list[Any]:
            return [x[0] for x in pytree.tree_leaves(combine(*(row[None] for row in rows)))]

        return op(combine_rows, leaves, additional_inputs)

    return _setting(module, name, scan)


@contextlib.contextmanager
def as_in_torch_export() -> Iterator[None]:
    """Libraries see that they are exported, and nothing is compiled."""
    thread = threading.get_ident()

    def compile_later(*args: Any, **kwargs: Any) -> Any:
        """Setting the stance imports the compiler, so that waits until forward asks for it."""
        if is_active and threading.get_ident() == thread:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        return compile(*args, **kwargs)

    compile, is_active = torch.compile, [True]
    with contextlib.ExitStack() as stack:
        stack.callback(is_active.clear)
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        else:
            stack.enter_context(patched(torch, "compile", compile_later))
        stack.enter_context(_higher_order_ops_uncompiled(thread))
        stack.enter_context(_generic_scans_as_ops(thread))
        if hasattr(torch.compiler, "_session_flags"):  # newer releases keep them for each thread
            flags = (_find(f"torch.compiler:_IS_{each}") for each in ("COMPILING", "EXPORTING"))
            stack.enter_context(_find("torch.compiler:_session_flags")(*flags))
        else:
            for flag in "_is_compiling_flag", "_is_exporting_flag":
                stack.enter_context(_setting("torch.compiler", flag, True))
        yield


# TorchScript


def compiled(script: Any) -> Any:
    """The object in C++ behind a ScriptModule."""
    return script._c


def script_callables() -> list[Any]:
    """The classes of scripted functions and methods, if this torch has TorchScript."""
    return [torch._C.ScriptFunction, torch._C.ScriptMethod] if hasattr(torch.jit, "trace") else []


def is_native_method(callee: Any) -> bool:
    """Whether it belongs to a C++ class, such as a quantised layer's packed weights."""
    return hasattr(callee, "owner") and ".torch.classes." in callee.owner._type().qualified_name()


def has_forward(script: Any) -> bool:
    return bool(script._c._has_method("forward"))


def script_class_name(script: Any) -> str:
    return str(script._c._type().qualified_name())


def registered_symbolics() -> dict[str, dict[int, Callable[..., Any]]]:
    """What torch.onnx.register_custom_op_symbolic was given, by op and by opset."""
    registry = _find("torch.onnx._internal.torchscript_exporter.registration:registry")
    groups = ((kind, group._functions._overrides) for kind, group in registry._registry.items())
    return {kind: dict(functions) for kind, functions in groups if functions}
