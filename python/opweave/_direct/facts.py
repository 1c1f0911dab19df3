"""What an op's schema and tags say, worked out once."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch

from opweave._direct.tape import Step
from opweave._torch import private

# These may return their very argument, which a later `unsqueeze_` would then change too.
MAY_RETURN_SELF = frozenset(
    """contiguous flatten
    atleast_1d atleast_2d atleast_3d broadcast_tensors sum_to_size conj conj_physical real positive
    resolve_conj resolve_neg to_dense cartesian_prod einsum""".split()  # noqa: SIM905
)


@dataclasses.dataclass(eq=False, frozen=True)
class Facts:
    op: Any
    # Such as "aten::add.Tensor", and "add". That of another namespace's op keeps its prefix.
    name: str
    base: str
    parameters: list[str]
    defaults: dict[str, Any]
    # For each result, the parameter that it is, if the op writes and returns that.
    returned: list[str | None]
    # The results that PyTorch takes only as plain numbers.
    plain: list[bool]
    written: list[str]
    writes: bool
    # Whether what it writes may get another shape.
    reshapes: bool
    is_view: bool
    is_pointwise: bool
    is_random: bool

    def argument(self, step: Step, name: str) -> Any:
        return self.among(step.args, step.kwargs, name)

    def among(self, args: Any, kwargs: Any, name: str) -> Any:
        if name in self.parameters[: len(args)]:
            return args[self.parameters.index(name)]
        return kwargs.get(name, self.defaults.get(name))


_PLAIN_TYPES = "IntType", "FloatType", "BoolType"
_KNOWN: dict[int, Facts] = {}


def _is_written(formal: Any) -> bool:
    return formal.alias_info is not None and bool(formal.alias_info.is_write)


def _read(op: Any) -> Facts:
    schema = private.schema(op)
    written = [each for each in schema.arguments if _is_written(each)]
    owners = {frozenset(each.alias_info.before_set): each.name for each in written}
    parameters = [each.name for each in schema.arguments]
    return Facts(
        op=op,
        name=str(op.name()),
        base=schema.name.removeprefix("aten::"),
        parameters=parameters,
        defaults={each.name: each.default_value for each in schema.arguments},
        returned=[
            owners.get(frozenset(each.alias_info.before_set)) if _is_written(each) else None
            for each in schema.returns
        ],
        plain=[each.real_type.kind() in _PLAIN_TYPES for each in schema.returns],
        written=[each.name for each in written],
        # The norms' schemas do not own up to their running statistics.
        writes=bool(written) or "running_mean" in parameters,
        reshapes=torch.Tag.inplace_view in op.tags or any(each.kwarg_only for each in written),
        is_view=bool(op.is_view),
        is_pointwise=torch.Tag.pointwise in op.tags,
        is_random=torch.Tag.nondeterministic_seeded in op.tags or "empty" in schema.name,
    )


def facts_of(op: Any) -> Facts:
    known = _KNOWN.get(id(op))
    if known is None:
        known = _KNOWN[id(op)] = _read(op)
    return known
