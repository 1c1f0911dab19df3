"""The translations written in Python, as one plugin that lives in this process."""

from __future__ import annotations

import dataclasses
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from opweave import _core
from opweave._torch.private import pytree
from opweave._translations.values import (
    Running,
    Value,
    to_handle,
    to_python,
    within,
)
from opweave.errors import Declined

PLUGIN_NAME = "python"
# Above what a manifest is likely to ask for: the caller's own translation is the most specific.
_PRIORITY = 1_000_000


@dataclasses.dataclass(frozen=True)
class Handler:
    """`function` takes a list of an op's arguments, whose tensors are of `value_type`."""

    function: Callable[[list[Any]], Any]
    value_type: type[Value] = Value


def _is_default(parameter: torch.Argument, value: Any) -> bool:
    if not parameter.has_default_value():
        return False
    if isinstance(value, list) and isinstance(parameter.default_value, int):
        return all(item == parameter.default_value for item in value)
    plain = not any(isinstance(x, Value) for x in pytree.tree_leaves(value))
    return plain and bool(value == parameter.default_value)


def call_by_schema(
    function: Callable[..., Any],
    signature: inspect.Signature,
    schema: torch.FunctionSchema | None,
    values: list[Any],
) -> Any:
    """Pass an op's arguments. `function` may leave out those that have their default."""
    if schema is None:
        return function(*values)
    given = list(zip(schema.arguments, values, strict=True))
    args = [(each, value) for each, value in given if not each.kwarg_only]
    kwargs = {each.name: (each, value) for each, value in given if each.kwarg_only}
    kinds = [parameter.kind for parameter in signature.parameters.values()]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        room = sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)
        kwargs |= {each.name: (each, value) for each, value in args[room:]}
        args = args[:room]
    taken = {}
    for name, (each, value) in kwargs.items():
        parameter = signature.parameters.get(name)
        if parameter is not None or inspect.Parameter.VAR_KEYWORD in kinds:
            if value is not None or parameter is None or parameter.default is parameter.empty:
                taken[name] = value
        elif not _is_default(each, value):
            raise Declined(f"the function has no parameter for '{name}', which is {value!r}")
    # A function may have its own way to spell None, such as dtype=-1.
    parameters = list(signature.parameters.values())
    while args and args[-1][1] is None and len(args) <= len(parameters):
        if parameters[len(args) - 1].default is inspect.Parameter.empty:
            break
        args.pop()
    return function(*(value for _, value in args), **taken)


class PythonPlugin:
    """`versions` are the user's for custom domains. `found` gathers those that nodes ask for."""

    def __init__(
        self, table: Mapping[str, Handler], versions: Mapping[str, int], found: dict[str, int]
    ) -> None:
        self._handlers = dict(table)
        self._versions = versions
        self._found = found
        self._declared: set[str] = set()
        self._signatures: list[str] = []
        self._placed: list[Handler] = []

    def add(self, op: str, handler: Handler) -> None:
        self._handlers.setdefault(op, handler)

    def place(
        self, op: str, handler: Handler, operands: list[_core.Argument]
    ) -> tuple[str, list[_core.Argument]]:
        """The op and arguments of a node that `handler` alone translates, given `operands`."""
        if op not in self._handlers:
            self._signatures.append(f"{op}(int call, Any[] operands) -> Any[]")
            self._handlers[op] = Handler(self._run_placed, handler.value_type)
        self._placed.append(handler)
        return op, [len(self._placed) - 1, operands]

    def _run_placed(self, values: list[Any]) -> Sequence[Any]:
        result = self._placed[values[0]].function(values[1])
        return result if isinstance(result, list | tuple) else [result]

    def _use_domain(self, domain: str, version: int | None) -> None:
        known = self._found.setdefault(domain, self._versions.get(domain, version or 1))
        if version not in (None, known) and domain not in self._versions:
            raise Declined(
                f"nodes ask for versions {known} and {version} of the domain '{domain}'; "
                "choose one with custom_opsets"
            )
        if domain not in self._declared:
            raise Declined(f"the domain '{domain}' is not declared yet")

    @property
    def has_new_domains(self) -> bool:
        """A manifest names its domains, but a function shows its own only when it runs."""
        return self._found.keys() != self._declared

    def _callback(self, handler: Handler) -> Callable[[_core.Call], int]:
        def run(call: _core.Call) -> int:
            with within(Running(call, self._use_domain, handler.value_type)):
                try:
                    result = handler.function(list(map(to_python, call.arguments)))
                    return to_handle(result)
                except Declined as declined:
                    return call.decline(str(declined))

        return run

    def plugin(self) -> tuple[str, dict[str, Callable[[_core.Call], int]]]:
        """The manifest, which is empty if there are no translations, and its functions."""
        self._declared = set(self._found)
        if not self._handlers:
            return "", {}
        names = {op: f"translation_{index}" for index, op in enumerate(self._handlers)}
        manifest = {
            "format": 1,
            "name": PLUGIN_NAME,
            "version": _core.version,
            "priority": _PRIORITY,
            "domains": self._found,
            "signatures": self._signatures,
            "ops": [{"op": op, "function": name} for op, name in names.items()],
        }
        functions = {name: self._callback(self._handlers[op]) for op, name in names.items()}
        return json.dumps(manifest, indent=1), functions
