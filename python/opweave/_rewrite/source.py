"""Finds the syntax tree of running code, and compiles a tree in its place."""

from __future__ import annotations
import __future__

import ast
import collections
import copy
import dataclasses
import dis
import functools
import inspect
import linecache
from collections.abc import Iterator
from types import CodeType
from typing import Any, TypeAlias

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_READS_ITS_FRAME = {"locals", "eval", "exec", "sys._getframe", "inspect.currentframe"}
_SPELLED = {*dis.hasname, *dis.hasconst, *dis.haslocal, *dis.hasfree, *dis.hascompare}
_SPELLED |= {code for name, code in dis.opmap.items() if name in ("BINARY_OP", "LOAD_SMALL_INT")}
_NAME = "<function>"


class Unreadable(Exception):
    """Says why a function cannot be rewritten."""


@dataclasses.dataclass(frozen=True)
class Definition:
    node: ast.FunctionDef
    # The class that it stands in, after which its private names are mangled.
    owner: str | None


def inner_codes(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if type(each) is CodeType]


def identity(code: CodeType) -> tuple[Any, ...]:
    """The same for each compilation of one function."""
    ends = (place[1::2] for place in code.co_positions() if None not in place and place[3])
    return code.co_filename, code.co_firstlineno, code.co_name, max(ends, default=None)


def is_expression(code: CodeType) -> bool:
    """Whether it is a comprehension, which is rewritten with the function that it stands in."""
    return code.co_name in ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


def bare(arguments: ast.arguments) -> ast.arguments:
    """Without defaults and annotations, which belong to the function object."""

    def names(given: list[ast.arg]) -> list[ast.arg]:
        return [ast.arg(each.arg) for each in given]

    return ast.arguments(
        posonlyargs=names(arguments.posonlyargs),
        args=names(arguments.args),
        vararg=arguments.vararg and ast.arg(arguments.vararg.arg),
        kwonlyargs=names(arguments.kwonlyargs),
        kw_defaults=[None] * len(arguments.kwonlyargs),
        kwarg=arguments.kwarg and ast.arg(arguments.kwarg.arg),
        defaults=[],
    )


def define(name: str, parameters: ast.arguments | list[str], body: list[Any]) -> ast.FunctionDef:
    node: Any = ast.parse("def f(): pass").body[0]
    if isinstance(parameters, list):
        node.args.args = list(map(ast.arg, parameters))
    else:
        node.args = parameters
    node.name, node.body = name, body
    return node  # type: ignore[no-any-return]


def compile_as(code: CodeType, definition: Definition) -> CodeType:
    """With the name and the free variables of `code`."""
    node: Any = ast.copy_location(
        define(_NAME, definition.node.args, definition.node.body), definition.node
    )
    node.lineno = code.co_firstlineno  # that of the first decorator
    if definition.owner is not None:
        owner: Any = ast.parse("class C: pass").body[0]
        owner.name, owner.body, node = definition.owner, [node], owner
    scope = [node]
    if definition.owner is not None and definition.owner not in code.co_freevars:
        scope.insert(0, ast.Global([definition.owner]))
    module = ast.Module([define("<scope>", list(code.co_freevars), scope)], [])
    flags = code.co_flags & __future__.annotations.compiler_flag
    found = compile(ast.fix_missing_locations(module), code.co_filename, "exec", flags, True)
    while found.co_name != _NAME:
        (found,) = inner_codes(found)
    return found.replace(co_name=code.co_name, co_qualname=code.co_qualname)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[int, list[tuple[FunctionNode, str | None]]]:
    """By their first lines."""
    found = collections.defaultdict(list)
    pending: list[tuple[ast.AST, str | None]] = [(ast.parse(text), None)]
    for node, owner in pending:
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            found[first].append((node, owner))
        within = node.name if isinstance(node, ast.ClassDef) else owner
        pending += [(child, within) for child in ast.iter_child_nodes(node)]
    return found


def _words(code: CodeType, skipped: set[int]) -> Iterator[tuple[Any, ...]]:
    """Each name, constant and operator outside these lines, with the place where it ends."""
    for each in dis.get_instructions(code):
        place, word = each.positions, each.argval
        if type(word) is CodeType:
            yield from _words(word, skipped)
        elif not (place and place.end_col_offset) or place.end_lineno in skipped:
            continue
        elif each.opname == "KW_NAMES" or (type(word) is tuple and each.opcode in dis.hasconst):
            # Where keywords end depends on whether the file imports the function's owner.
            yield code.co_consts[each.arg or 0]
        # A nested class knows its full name, which is not that of our copy.
        elif each.opcode in _SPELLED and not (type(word) is str and "<locals>" in word):
            yield place.end_lineno, place.end_col_offset, type(word), word


def _outline(code: CodeType) -> tuple[Any, ...]:
    """It tells a lambda from one that only returns it."""
    count = code.co_argcount + code.co_kwonlyargcount
    inner = [each.co_name for each in inner_codes(code) if each.co_name == "<lambda>"]
    return code.co_freevars, code.co_varnames[:count], bool(inner)


def _is_source_of(code: CodeType, definition: Definition) -> bool:
    """The file may have been edited since. A test runner rewrites assertions."""
    assertions = (x for x in ast.walk(definition.node) if isinstance(x, ast.Assert))
    lines = {line for x in assertions for line in range(x.lineno, (x.end_lineno or 0) + 1)}
    try:
        compiled = compile_as(code, definition)
    except SyntaxError:
        return False
    ours, theirs = (set(_words(each, lines)) for each in (compiled, code))
    return ours == theirs and _outline(compiled) == _outline(code)


def _reads_frame(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = ast.unparse(node.func)
    return name in _READS_ITS_FRAME or (name in ("vars", "dir") and not node.args)


def find(code: CodeType) -> Definition:
    """A tree of one's own, with a lambda as a function. Raises Unreadable."""
    if code.co_flags & _RESUMABLE:
        raise Unreadable(f"{code.co_name} is a generator")
    text = "".join(linecache.getlines(code.co_filename))
    try:
        candidates = _definitions(text).get(code.co_firstlineno, [])
    except (SyntaxError, ValueError):
        candidates = []
    for node, owner in candidates:
        is_lambda = isinstance(node, ast.Lambda)
        body: Any = copy.deepcopy(node.body)
        body = [ast.copy_location(ast.Return(body), body)] if is_lambda else body
        function = ast.copy_location(define(_NAME, bare(node.args), body), node)
        if _is_source_of(code, Definition(function, owner)):
            if any(map(_reads_frame, ast.walk(function))):
                raise Unreadable(f"{code.co_name} looks up its variables by name")
            return Definition(function, owner)
    raise Unreadable(
        f"the source of {code.co_name} has changed since it was imported"
        if text
        else f"{code.co_name} has no source file"
    )
