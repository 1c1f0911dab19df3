"""Models that give their result in one call."""

from __future__ import annotations

from collections.abc import Iterator

from opweave._pretrained.examples import Example
from opweave._pretrained.graphs import Graph, Plan, RunFile, Tensors, Trial, describe
from opweave._pretrained.loading import Pretrained


def plan_one_pass(loaded: Pretrained, examples: tuple[Example, Example]) -> Plan:
    options = {"use_cache": False} if loaded.takes("use_cache") else {}

    def forward(inputs: Tensors) -> Tensors:
        results = loaded(**inputs, **options)
        return {name: results[name] for name in loaded.task.outputs}

    def trials(run: RunFile) -> Iterator[Trial]:
        for each in examples:
            yield Trial(
                describe(each.tensors), run(graph.file, each.tensors), forward(each.tensors)
            )

    graph = Graph("model.onnx", forward, examples[0], {name: {} for name in loaded.task.outputs})
    return Plan([graph], trials)
