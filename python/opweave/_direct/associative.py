"""`associative_scan`, from left to right. Any other order differs from that by rounding alone."""

from __future__ import annotations

from typing import Any

import torch

from opweave._direct.control import run_higher_order
from opweave._direct.recorder import Recorder
from opweave._torch import private
from opweave._torch.private import pytree


def associative_scan(
    recorder: Recorder, combine: Any, scanned: Any, additional_inputs: Any = ()
) -> list[Any]:
    def body(*given: Any) -> list[Any]:
        return pytree.tree_leaves(combine(*given)) * 2

    firsts, others = [each[0] for each in scanned], [each[1:] for each in scanned]
    results = run_higher_order(
        recorder, private.scan, (body, firsts, others, additional_inputs), {}
    )
    rests = results[len(firsts) :]
    return [torch.cat([each[:1], rest]) for each, rest in zip(scanned, rests, strict=True)]
