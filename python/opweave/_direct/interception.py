"""Brings what the capturing thread asks of PyTorch to the recorder."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from opweave._direct.associative import associative_scan
from opweave._direct.control import run_higher_order
from opweave._direct.facts import facts_of
from opweave._direct.functions import FUNCTIONS
from opweave._direct.numbers import Float
from opweave._direct.recorder import Foreign, Recorder
from opweave._direct.special_ops import SPECIAL_OPS
from opweave._direct.tape import Step
from opweave._torch import private

_DEVICES = "cpu", "cuda"
_OP_CLASSES = {private.OpOverload, private.OpOverloadPacket}


class _Ops(private.DispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._recorder = recorder

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder = self._recorder
        kwargs = kwargs or {}
        try:
            try:
                special = SPECIAL_OPS.get(id(op))
                if special is not None:
                    return special(recorder, op, *args, **kwargs)
                if op.namespace in ("profiler", "prim"):
                    return op(*args, **kwargs)
                return recorder.call(op, args, kwargs)
            except Foreign:
                from opweave._direct.encodings import calls
            with intercepting(recorder):
                return calls.call(recorder, op, args, kwargs)
        except Exception as error:
            recorder.failure = recorder.failure or error
            raise


class _Functions(torch.overrides.TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder = self._recorder
        recorder.autocast = _autocast() if private.is_any_autocast_enabled() else None
        own = FUNCTIONS.get(func)
        if own is not None:
            with contextlib.suppress(Foreign):
                result = own(recorder, *args, **(kwargs or {}))
                if result is not NotImplemented:
                    return result
        elif isinstance(func, private.HigherOrderOperator):
            with self:
                if func.name() == "associative_scan":
                    return associative_scan(recorder, *args, **(kwargs or {}))
                return run_higher_order(recorder, func, args, kwargs or {})
        elif type(func) in _OP_CLASSES and (op := _with_symbolic_floats(recorder, func, args)):
            return recorder.call(op, args, kwargs or {})
        return func(*args, **kwargs) if kwargs else func(*args)


def _with_symbolic_floats(recorder: Recorder, func: Any, args: Any) -> Any:
    """The dispatcher would fix such an argument. Gives the op if a row can do without that."""
    is_single = type(func) is private.OpOverloadPacket and func.overloads() == ["default"]
    op = func.default if is_single else func if type(func) is private.OpOverload else None
    is_plain = not (recorder.is_observed or recorder.autocast)
    if op is None or not is_plain or Float not in map(type, args) or id(op) in SPECIAL_OPS:
        return None
    with contextlib.suppress(Foreign):
        step = Step(op, recorder.taken(args), {}, None, "")
        return op if recorder.inference.infer(facts_of(op), step) else None
    return None


def _autocast() -> tuple[str, torch.dtype] | None:
    enabled = (each for each in _DEVICES if torch.is_autocast_enabled(each))
    return next(((each, torch.get_autocast_dtype(each)) for each in enabled), None)


@contextlib.contextmanager
def intercepting(recorder: Recorder, *, with_autograd: bool = False) -> Iterator[None]:
    """Below autograd, an op such as `linear` arrives whole."""
    was_running, recorder.is_running = recorder.is_running, True
    try:
        grad_mode = torch.set_grad_enabled(with_autograd)
        keys = contextlib.nullcontext() if with_autograd else private.below_autograd()
        with grad_mode, keys, _Functions(recorder), _Ops(recorder):
            yield
    finally:
        recorder.is_running = was_running
