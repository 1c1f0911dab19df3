"""Where a TorchScript node came from, in the forms that torch.export uses."""

from __future__ import annotations

import functools
import linecache
import os
import re

import torch

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_MODULE_CALLS = os.path.join("torch", "nn", "modules", "module.py")
_TRACED = re.compile(r"^(.+)\((\d+)\): (\S+)$", re.MULTILINE)
_SCRIPTED = re.compile(r'File "(.+)", line (\d+)(?:, in (\S+))?')


@functools.lru_cache(4096)
def stack_trace(source_range: str) -> str:
    """A Python traceback of the model's own frames."""
    frames = _SCRIPTED.findall(source_range)[:1] or _TRACED.findall(source_range)
    lines = []
    for file, line, function in frames:
        if file.startswith(_PACKAGE):
            break
        if not file.endswith(_MODULE_CALLS):
            code = linecache.getline(file, int(line)).strip()
            lines.append(f'  File "{file}", line {line}, in {function or "forward"}\n    {code}\n')
    return "".join(reversed(lines))


class ModuleStacks:
    """Formats the stack of modules that a node ran in, as `key,path,class` items."""

    def __init__(self, classes: dict[str, str]) -> None:
        self._classes = classes
        self._formatted: dict[str, str] = {}

    def of(self, node: torch.Node) -> str:
        scopes = node.scopeName() or node.getModuleHierarchy()
        if scopes not in self._formatted:
            self._formatted[scopes] = ";".join(
                f"{key},{path},{self._classes[path]}"
                for key in ["", *self._keys(scopes)]
                if (path := key.partition("@")[0]) in self._classes
            )
        return self._formatted[scopes]

    @staticmethod
    def _keys(scopes: str) -> list[str]:
        if scopes.startswith("__module"):  # traced: __module.a/__module.a.b
            return [each.partition(".")[2] for each in scopes.split("/") if "." in each]
        names = re.findall(r"(\w+)\(", scopes)  # scripted: a(Block).b(Linear)
        return [".".join(names[: count + 1]) for count in range(len(names))]
