"""Reads the bytecode after a test, to see whether its answer matters.

Whatever is not understood here, as in another version of Python, counts as mattering.
"""

from __future__ import annotations

import dis
import functools
import itertools
from types import CodeType, FrameType
from typing import Any, NamedTuple

from opweave._direct.sources import is_ours

_IDLE = ("NOP", "EXTENDED_ARG", "TO_BOOL", "NOT_TAKEN")
_TELLING = {"print", "warn", "warning", "warning_once", "info", "debug", "error", "_assert"}
_LEAVING = ("RETURN", "YIELD", "JUMP", "FOR_ITER", "SEND", "RERAISE")


class Shortcut(NamedTuple):
    answer: bool
    # The other answer only raises. Otherwise both lead to the same.
    is_fact: bool


class _Code:
    def __init__(self, code: CodeType) -> None:
        self.instructions = list(dis.get_instructions(code))
        self.positions = {each.offset: i for i, each in enumerate(self.instructions)}
        names = [each.opname for each in self.instructions]
        self._guarded: list[Any] = []
        if (
            {"CHECK_EXC_MATCH", "CHECK_EG_MATCH"} & set(names)
            or ("PUSH_EXC_INFO", "POP_TOP") in itertools.pairwise(names)
            or "suppress" in code.co_names
        ):
            self._guarded = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]

    def may_catch(self, offset: int) -> bool:
        return any(entry.start <= offset < entry.end for entry in self._guarded)

    def follow(self, position: int, stack: list[Any], frame: FrameType) -> tuple[int, list[Any]]:
        """Runs the instructions that only move plain values about, and tells where they end."""
        while True:
            instruction = self.instructions[position]
            name, argument = instruction.opname, instruction.argval
            if name == "LOAD_CONST":
                stack.append(argument)
            elif name in ("LOAD_FAST", "LOAD_DEREF") and argument in frame.f_locals:
                stack.append(frame.f_locals[argument])
            elif name == "IS_OP" and len(stack) > 1:
                stack.append((stack.pop() is stack.pop()) != bool(argument))
            elif name == "COPY" and argument == 1 and stack:
                stack.append(stack[-1])
            elif name == "POP_TOP" and stack:
                stack.pop()
            elif (jumps := _jumps(name, stack)) is not None:
                if jumps and argument <= instruction.offset:
                    return self.positions[argument], stack
                position = self.positions[argument] - 1 if jumps else position
            elif name not in _IDLE or (name == "TO_BOOL" and not _is_plain(stack)):
                return position, stack
            position += 1

    def only_raises(self, position: int) -> bool:
        for instruction in itertools.islice(self.instructions, position, None):
            if instruction.opname == "RAISE_VARARGS":
                return not self.may_catch(instruction.offset)
            if any(word in instruction.opname for word in _LEAVING):
                break
        return False


def _is_plain(stack: list[Any]) -> bool:
    return bool(stack) and type(stack[-1]) in (bool, int, type(None))


def _jumps(name: str, stack: list[Any]) -> bool | None:
    """Whether the instruction jumps, after it has changed the stack. None for any other kind."""
    if name == "JUMP_FORWARD":
        return True
    if not name.startswith(("POP_JUMP", "JUMP_IF")) or not stack:
        return None
    if name.endswith("_NONE"):
        return (stack.pop() is None) != name.endswith("NOT_NONE")
    if not _is_plain(stack) or not ("IF_TRUE" in name or "IF_FALSE" in name):
        return None
    jumps = bool(stack[-1]) == ("IF_TRUE" in name)
    if name.startswith("POP") or not jumps:
        stack.pop()
    return jumps


_read = functools.lru_cache(maxsize=512)(_Code)


def may_be_caught(frame: FrameType | None, root: FrameType | None) -> bool:
    while frame is not None and frame is not root:
        has_handlers = frame.f_code.co_exceptiontable and not is_ours(frame)
        if has_handlers and _read(frame.f_code).may_catch(frame.f_lasti):
            return True
        frame = frame.f_back
    return False


def shortcut(frame: FrameType, root: FrameType | None, *, is_bool: bool) -> Shortcut | None:
    """`frame` wants the truth of an object, which may be a bool. `root` called the model."""
    code = _read(frame.f_code)
    position = code.positions.get(frame.f_lasti)
    if position is None:
        return None
    asking = code.instructions[position]
    if asking.opname == "COMPARE_OP" and asking.argrepr in ("==", "!="):
        # Two shapes are compared item by item, and the first that differs settles it.
        end, _ = code.follow(position + 1, [asking.argrepr == "!="], frame)
        raises = end != position + 1 and code.only_raises(end)
        return Shortcut(True, True) if raises and not may_be_caught(frame.f_back, root) else None
    test = position + (asking.opname == "TO_BOOL")
    name = code.instructions[test].opname
    if "JUMP" not in name or not ("IF_TRUE" in name or "IF_FALSE" in name):
        return None
    copies = 2 if code.instructions[position - 1].opname == "COPY" else 1
    if (copies == 2 or name.endswith("OR_POP")) and not is_bool:
        return None
    ends = {answer: code.follow(test, [answer] * copies, frame) for answer in (True, False)}
    (first, left), (second, right) = ends.values()
    if first == second and list(map(id, left)) == list(map(id, right)):
        # The answer that does not jump leaves no symbolic object behind.
        return Shortcut("IF_FALSE" in name, False)
    survivors = [answer for answer, (end, _) in ends.items() if not code.only_raises(end)]
    if len(survivors) == 1 and not may_be_caught(frame.f_back, root):
        return Shortcut(survivors[0], True)
    return None


def is_message(frame: FrameType) -> bool:
    """Whether the text that the frame is making seems to be only for people to read."""
    code = _read(frame.f_code)
    position = code.positions.get(frame.f_lasti, len(code.instructions))
    return not _TELLING.isdisjoint(frame.f_code.co_names) or code.only_raises(position)


def asks_identity(frame: FrameType) -> bool:
    """Whether the frame has `is True` or the like, which the result of its comparison may reach."""
    if not any(type(each) is bool for each in frame.f_code.co_consts):
        return False
    code = _read(frame.f_code)
    later = code.instructions[code.positions.get(frame.f_lasti, -1) + 1 :]
    return not later[0].opname.startswith(("POP_JUMP", "TO_BOOL")) and any(
        type(first.argval) is bool and second.opname == "IS_OP"
        for first, second in itertools.pairwise(code.instructions)
    )


def safe_contiguity(frame: FrameType, root: FrameType | None, tensor: Any) -> bool | None:
    """An answer to the frame's `is_contiguous()` that is right for any tensor, if there is one."""
    code = _read(frame.f_code)
    instructions = code.instructions
    start = next(
        i for i, x in enumerate(instructions) if x.offset > frame.f_lasti and x.opname != "CALL"
    )
    if_so, (position, stack) = (code.follow(start, [answer], frame) for answer in (True, False))
    if position != if_so[0] and code.only_raises(position):
        return None if may_be_caught(frame.f_back, root) else True
    # Otherwise all that False may lead to is `x.contiguous()` in the place of `x`.
    if instructions[position].argval != "contiguous" or not stack or stack[-1] is not tensor:
        return None
    position += 2 + (instructions[position + 1].opname == "PRECALL")
    call, store = instructions[position - 1 : position + 1]
    is_stored = store.opname in ("STORE_FAST", "STORE_DEREF") and if_so[0] != position
    if is_stored and frame.f_locals.get(store.argval) is tensor:
        position, stack = position + 1, stack[:-1]
    position, stack = code.follow(position, stack, frame)
    is_same = position == if_so[0] and list(map(id, stack)) == list(map(id, if_so[1]))
    return False if is_same and (call.opname, call.arg) == ("CALL", 0) else None
