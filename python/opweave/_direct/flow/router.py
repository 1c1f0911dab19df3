"""Brings each decision to the region that forks for it, or plans one for the next run."""

from __future__ import annotations

import collections
import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import torch

from opweave._direct import sources
from opweave._direct.flow.kinds import Kinds
from opweave._direct.flow.plan import Caution, Plan, Region, Replan
from opweave._direct.flow.positions import bounding_sizes
from opweave._direct.flow.watch import Watch
from opweave._direct.lookahead import asks_identity, is_message
from opweave._direct.numbers import Node
from opweave._direct.recorder import Recorder
from opweave._direct.symbolic_calls import redirected
from opweave._direct.tape import ASSUME, Operator, Value, operands, place_of
from opweave._frontend.holders import Holder
from opweave._rewrite import patches, source
from opweave._rewrite.rewriter import is_rewritten
from opweave._torch import private

# An int of so few values is found by halving, and so costs no check.
MOST_CASES = 16
_MOST_GUESSES = 1000
# In the place of a fork: no path may leave a loop's body apart.
LOOP_BODY: Any = object()

_LAYERS = os.path.dirname(torch.nn.__file__) + os.sep
_CALLS_OF_MODULES = torch.nn.Module.__call__.__code__.co_filename
_running = threading.local()


def current() -> Flow | None:
    return getattr(_running, "flow", None)


def _may_be_rewritten(frame: FrameType) -> bool:
    code = frame.f_code
    is_layer = code.co_filename.startswith(_LAYERS) and code.co_filename != _CALLS_OF_MODULES
    return (is_layer or not sources.is_library(code)) and not source.is_expression(code)


def _is_of_a_loop(value: Value) -> bool:
    if value.step is None:
        return value in value.block.inputs
    return getattr(value.step.op, "name", None) == "prim::Loop"


def _made_of(value: Value) -> list[Value]:
    """Itself, and what arithmetic and operations on lists have made it of."""
    found = {value: None}
    for each in (pending := [value]):
        step = each.step
        if step is not None and type(step.op) is Operator and step.region is None:
            pending += [x for x in operands(step) if x not in found]
            found |= dict.fromkeys(operands(step))
    return list(found)


def halve(number: Any, lowest: int, highest: int) -> int:
    """Which of these ints the number is."""
    while lowest < highest:
        middle = (lowest + highest) // 2
        lowest, highest = (lowest, middle) if number <= middle else (middle + 1, highest)
    return lowest


class Flow:
    """Of one run of forward."""

    def __init__(self, recorder: Recorder, plan: Plan) -> None:
        self.recorder, self.plan = recorder, plan
        self.kinds = Kinds(recorder)
        self.watch = Watch()
        # The forks that are open, from the outermost in, and how many paths they have followed.
        self.forks: list[Any] = []
        self.path_count = 0
        # Whether a path was left out without a look at the example.
        self.has_cut_paths = False
        # What joins have written, each with the keys.
        self.written: list[tuple[Holder, list[Any]]] = []
        # For each path that data chooses, the plain values that it puts in the place of others.
        self.traces: list[list[tuple[Holder, Any, Any]]] = []
        self._reason = ""
        self._sites: dict[FrameType, tuple[Sequence[Region], Any]] = {}
        self._guesses: collections.Counter[Any] = collections.Counter()
        recorder.decisions.flow = self

    @property
    def has_joined(self) -> bool:
        return any(step.region is not None for step in self.recorder.main.steps)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Afterwards, no symbolic value of a join is left in a global or a closure."""
        outer, _running.flow = current(), self
        try:
            yield
        finally:
            _running.flow = outer
            for holder, keys in reversed(self.written):
                old = {key: holder.before[key] for key in keys if key in holder.before}
                kept = {k: v for k, v in holder.read().items() if k in old or k not in keys}
                holder.write(kept | old)

    def within(self, regions: Sequence[Region], action: Callable[[], Any], fork: Any = None) -> Any:
        """The regions begin here, from the smallest up. `fork` is that of the first, if open."""
        frame = private.frame()
        self._sites[frame] = regions, fork
        try:
            return action()
        finally:
            del self._sites[frame], frame

    def call_rewritten(self, function: Callable[..., Any], *args: Any) -> Any:
        return self.plan.own_function(function, self.recorder.sources.current())(*args)

    @contextlib.contextmanager
    def because(self, reason: str) -> Iterator[None]:
        """Of a number that is asked for within. The outermost reason counts."""
        outer, self._reason = self._reason, self._reason or reason
        try:
            yield
        finally:
            self._reason = outer

    def why_no_forks(self) -> str | None:
        """At the line that is running."""
        if self.plan.caution >= Caution.no_forks:
            return self.plan.reason
        if self.recorder.is_observed:
            return "it lies within vmap, or in a model that takes a gradient"
        return self.plan.assumed.get(place_of(self.recorder.sources.current()))

    def see_through_identity(self, frame: FrameType) -> None:
        """The frame has made a symbolic bool, and may ask if it `is True`."""
        if _may_be_rewritten(frame) and not is_rewritten(frame.f_code) and asks_identity(frame):
            self.plan.rewrite(frame)

    def settle(self, node: Node) -> Any:
        """What the number is on this path; or a text that says why the example must tell it."""
        plan = self.plan
        if self._redirects(sources.caller()):
            return self._guess(node)
        if reason := self.why_no_forks():
            return reason
        asker = next(filter(_may_be_rewritten, self._frames()), None)
        if asker is not None and not is_rewritten(asker.f_code):
            return plan.rewrite(asker) or self._guess(node)
        if node.pytype is bool:
            return self._fork(node)
        self.blame(self.recorder.value_of(node), "Python needs a number that differs on its paths")
        if node.size is not None and not self._reason:
            lowest, highest = self.recorder.arithmetic.typist.range(node.size)
            if highest - lowest >= MOST_CASES // 2 and (count := self._count_of_positions(node)):
                lowest, highest = 0, count - 1
            if highest - lowest < MOST_CASES // 2:
                answer = halve(node.number, lowest, highest)
                # A dict goes on to compare the key that it found with the number.
                if isinstance(is_it := node.number == answer, torch.SymBool):
                    self.recorder.arithmetic.learn(is_it.node, True)
                return answer
        return self._reason or "Python needs a plain number here"

    def _count_of_positions(self, node: Node) -> int:
        """If the number is one of a few positions; else 0."""
        recorder = self.recorder
        sizes = bounding_sizes(recorder.value_of(node))
        count: int = max((recorder.arithmetic.typist.range(x)[1] for x in sizes), default=0)
        if not 0 < count <= MOST_CASES // 2:
            return 0
        # Only a write to the positions can break this, so it is checked without a warning.
        holds = (node.number >= 0) & (node.number < count)
        if holds is not True:
            recorder.record(ASSUME, (holds, "", f"a position is below {count}"), None)
        return count

    def blame(self, value: Value, reason: str) -> None:
        """If the value comes from a join, the paths stay apart for longer in the next run."""
        for each in _made_of(value):
            step = each.step
            if step is not None and step.region is not None and not _is_of_a_loop(each):
                self.plan.fail(step.region, reason)

    def text_matters(self, node: Node) -> bool:
        """The text of a number that was plain on each path may well be a key, or a name."""
        frame, recorder = sources.caller(), self.recorder
        value = node.value or recorder.arithmetic.scope.values.get(node)
        if not recorder.is_running or frame is None or value is None or current() is not self:
            return False
        if sources.is_library(frame.f_code) or is_message(frame):
            return False
        return any(_is_of_a_loop(x) or (x.step and x.step.region) for x in _made_of(value))

    def _frames(self) -> Iterator[FrameType]:
        frame = private.frame(1)
        while frame is not None and frame is not self.recorder.sources.root:
            yield frame
            frame = frame.f_back

    def _redirects(self, frame: FrameType | None) -> bool:
        """It is far quicker than a rewrite, and often enough."""
        plan = self.plan
        if frame is None or plan.caution >= Caution.code_as_it_is or is_rewritten(frame.f_code):
            return False
        if redirected(frame.f_code, frame.f_globals) is frame.f_code:
            return False
        if plan.patches.change_of(frame.f_code) is None:
            plan.patches.add(patches.makers(frame), redirected)
            plan.has_changed = True
        return plan.has_changed

    def _fork(self, node: Node) -> Any:
        plan, reason = self.plan, ""
        for frame in self._frames():
            regions, fork = self._sites.get(frame, ((), None))
            for region in regions:
                if region in plan.failed:
                    reason = reason or plan.failed[region]
                elif fork is None:
                    plan.arm(region)
                    return self._guess(node)
                elif fork is LOOP_BODY:
                    plan.fail(region, reason)
                elif fork.block is self.recorder.block:
                    return fork.answer(node)
                else:
                    return reason
            is_plain = not regions and _may_be_rewritten(frame) and not is_rewritten(frame.f_code)
            if is_plain and plan.rewrite(frame) is None:
                return self._guess(node)
        return reason

    def _guess(self, node: Node) -> Any:
        """This run goes on only to find more that the next will need."""
        where = self.recorder.sources.current()
        self._guesses[where] += 1
        hint = self.recorder.decisions.hint(self.recorder.value_of(node))
        if self._guesses.total() > _MOST_GUESSES or (hint is None and node.pytype is not bool):
            raise Replan
        # By turns, so that a loop ends whichever answer it waits for.
        return self._guesses[where] % 2 == 0 if hint is None else hint
