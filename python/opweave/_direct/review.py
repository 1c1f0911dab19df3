"""What only a whole tape shows of its branches. A finding changes the plan."""

from __future__ import annotations

import contextlib
from typing import Any

from opweave._direct.flow import steps
from opweave._direct.flow.ambiguity import ambiguous_joins, pass_copies
from opweave._direct.flow.loops import LOOP
from opweave._direct.run import Run
from opweave._direct.tape import ASSUME, values_in
from opweave._frontend.eager import Eager, agree
from opweave._frontend.forgotten import forgotten_state
from opweave._frontend.holders import Entries, Holder
from opweave._frontend.surroundings import Surroundings
from opweave.errors import CaptureError


def review(run: Run) -> None:
    recorder, plan = run.recorder, run.flow.plan
    main = recorder.main
    has_writes = run.flow.has_joined and any(map(steps.writes, main.steps))
    kept = [*values_in([output for _, output in run.outputs]), *run.updates.values()]
    kept += [*recorder.weights, *(run.inputs.values() if run.request.exposes_inputs else ())]
    if joins := has_writes and ambiguous_joins(main, kept):
        # A loop is written out in part only if nothing less helps.
        regions = [step.region for step in [x for x in joins if x.op is not LOOP] or joins]
        reason = "a tensor has another name on some paths only, and is written"
        plan.failed |= dict.fromkeys(regions, reason)
        plan.has_changed = True
        return
    for step in main.steps if run.flow.has_cut_paths else ():
        if step.op is ASSUME and step.region is not None:
            holds = recorder.decisions.hint(step.args[0])
            with contextlib.suppress(CaptureError):  # the example has no data
                holds = recorder.compute(step.args[0]) if holds is None else holds
            if holds is False:
                plan.assume(step.source, "the example's path cannot run within a branch")
    if has_writes:
        pass_copies(main)


def refuse_state_of_other_paths(run: Run, eager: Eager, surroundings: Surroundings) -> None:
    """A path that the example does not take may leave a number that changes the next call."""

    def results(changes: list[tuple[Holder, Any, Any]]) -> list[Any]:
        surroundings.undo()
        with eager.rehearsal(), contextlib.ExitStack() as stack:
            for holder, key, value in changes:
                if key in (items := holder.read()):
                    stack.callback(holder.write, items)
                    holder.write(items | {key: value})
            return eager.call(run.request.sample)  # type: ignore[no-any-return]

    def name_of(holder: Holder, key: Any) -> str | None:
        is_attribute = type(holder) is Entries and str(key) in attributes
        return str(key) if is_attribute else surroundings.name_of(holder)

    attributes = {path.rpartition(".")[2] for path in run.loose}
    for trace in run.flow.traces:
        if not (changes := [each for each in trace if name_of(*each[:2])]):
            continue
        with surroundings.as_at_the_start():
            try:
                is_state = not agree(results([]), results(changes))
            except Exception:
                continue  # PyTorch has no result, or the weights have no data.
            if is_state:
                raise forgotten_state({str(name_of(*each[:2])) for each in changes})
