"""Python's own branches and loops are right on every path."""

import collections
import concurrent.futures
import functools
import itertools
import json
import re
import runpy
import traceback
import warnings
from pathlib import Path

import onnx
import opweave
import pytest
import torch
from flow_cases import CASES, chain, conditional_expression, containers, until, writes_in_an_arm
from kit import (
    DYNAMIC,
    Fn,
    all_nodes,
    assert_matches,
    dims,
    module,
    op_types,
    open_sessions,
    run,
    write_plugin,
)
from torch import nn, randn
from torch.nn import functional as F


def export(model, example, **options):
    shapes = ({0: DYNAMIC},)
    if not isinstance(model, nn.Module):
        model, shapes = Fn(model), (shapes,)
    options.setdefault("dynamic_shapes", shapes)
    return opweave.export(model.eval(), (example,), "m.onnx", capture="direct", **options)


def samples():
    torch.manual_seed(0)
    return [randn(rows, 4) * 2 + shift for rows in (3, 1, 2, 6) for shift in (0, 3, -3)]


def check(model, **options):
    """With no check in the model. Gives how often it has each op."""
    given = samples()
    with warnings.catch_warnings():
        warnings.simplefilter("error", opweave.ExportWarning)
        export(model, given[0], **options)
    onnx.checker.check_model("m.onnx", full_check=True)
    sessions = open_sessions()
    for sample in given:
        assert_matches(model, sample, sessions=sessions, atol=1e-4)
    return collections.Counter(op_types(onnx.load("m.onnx")))


@pytest.mark.parametrize("name", CASES)
def test_every_path(name):
    function, ifs, loops = CASES[name]
    counts = check(function)
    assert ifs in (None, counts["If"]) and loops in (None, counts["Loop"])


def test_paths_join_and_weights_are_stored_once():
    def forward(self, x):
        for _ in range(24):
            x = self.layer(x) if x.mean() > 0 else self.layer(-x) * 2
        return x

    counts = check(module(forward, layer=nn.Linear(4, 4)))
    assert counts["If"] == 24
    proto = onnx.load("m.onnx")
    inner = [a.g for node in all_nodes(proto.graph) for a in node.attribute if a.HasField("g")]
    stored = [each.dims for graph in (proto.graph, *inner) for each in graph.initializer]
    assert stored.count([4, 4]) == 1


def test_early_exits_do_not_nest():
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
            if x.max() > 1:
                return x
        return -x

    check(module(forward, layers=nn.ModuleList(nn.Linear(4, 4) for _ in range(30))))
    assert sum(node.op_type == "If" for node in onnx.load("m.onnx").graph.node) >= 29


def test_a_position_as_a_key():
    def forward(self, x):
        choices = self.router(x).argmax(1)
        result = x * {0: 2.0, 1: 3.0, 2: 5.0, 3: 7.0}[int(x.sum(0).topk(2).indices[1])]
        for hit in F.one_hot(choices, 3).sum(0).nonzero():
            (rows,) = torch.where(choices == hit)
            result.index_add_(0, rows, self.experts[f"expert_{hit[0]}"](x[rows]))
        return result

    experts = nn.ModuleDict({f"expert_{i}": nn.Linear(4, 4) for i in range(3)})
    check(module(forward, router=nn.Linear(4, 3), experts=experts))


def test_a_position_that_was_written_to_stops_the_model():
    def forward(x):
        best = x.sum(0).argmax(0)
        best += 3 * (x.sum() > 0)
        return x * {n: n + 1.0 for n in range(7)}[int(best)]

    export(forward, -torch.ones(3, 4))
    assert_matches(forward, -torch.rand(2, 4))
    with pytest.raises(Exception, match="check that"):
        run(torch.arange(8.0).view(2, 4))


def test_a_declared_range_decides():
    shapes = (({0: torch.export.Dim("n", max=8)},),)
    with pytest.warns(opweave.ExportWarning, match="n <= 8"):
        program = export(lambda x: x * 2 if len(x) > 8 else -x, randn(3, 4), dynamic_shapes=shapes)
    assert "If" not in op_types(program.model_proto)
    assert "proved" in program.explain()


def test_the_length_of_a_stack_is_known():
    check(lambda x: torch.stack([row * 2 for row in x]), dynamic_shapes=(({0: "n"},),))
    assert dims(onnx.load("m.onnx").graph.output[0]) == ["n", 4]


def test_a_rank_that_depends_on_the_run():
    export(lambda x: x.sum(1).squeeze(), randn(3, 4))
    assert [run(torch.ones(rows, 4))[0].shape for rows in (1, 2)] == [(), (2,)]


def test_attributes_and_state_in_arms():
    def forward(self, x):
        self.gain = 2.0 if x.sum() > 0 else 3.0
        if len(x) > 2:
            self.total = self.total + x.sum(0)
            self.seen = x
        return x * self.gain + self.total

    model = module(forward, gain=1.0, total=torch.zeros(4))
    with pytest.warns(opweave.ExportWarning, match="'total' is state"):
        program = export(model, randn(3, 4))
    assert (model.gain, model.total.sum(), hasattr(model, "seen")) == (1.0, 0, False)
    for sample in samples():
        fresh = module(forward, total=torch.zeros(4))
        torch.testing.assert_close(program(sample), (fresh(sample), fresh.total))


def test_state_that_only_another_path_leaves_is_refused():
    def forward(self, x):
        if x.sum() > 0:
            self.calls += 1
        return x * self.calls

    with pytest.raises(opweave.CaptureError, match="calls"):
        export(module(forward, calls=1), -torch.ones(3, 4))


SEEN = {"count": 0}


def counts_in_a_global(x):
    if x.sum() > 0:
        SEEN["count"] += 2
    return x * SEEN["count"]


def test_globals_are_joined_and_set_back():
    export(counts_in_a_global, randn(3, 4), expose_state=False)
    assert SEEN == {"count": 0} and type(SEEN["count"]) is int
    assert [run(torch.ones(1, 4) * sign)[0].sum() for sign in (1, -1)] == [8, 0]


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) * 2

    return wrapper


class Base(nn.Module):
    def forward(self, x):
        return x + 1


class Derived(Base):
    __shift = 3

    @doubled
    def forward(self, x, *, scale=2):
        if x.sum() > 0:
            return super().forward(x) * scale
        return x.exp() - self.__shift


def test_a_function_keeps_its_decorators_class_and_lines():
    code = Derived.forward.__wrapped__.__code__
    check(Derived())
    assert Derived.forward.__wrapped__.__code__ is code
    steps = export(Derived(), randn(3, 4)).report.steps
    location = next(step.location for step in steps if step.op == "aten::exp")
    assert f"test_flow.py:{code.co_firstlineno + 4}" in location


def test_another_thread_may_call_a_function_that_is_rewritten():
    def forward(x):
        if x.sum() > 0:
            x = x * 2
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            results.append(pool.submit(lambda: chain(torch.ones(5, 4)).sum().item()).result())
        return chain(x)

    results = []
    check(forward)
    assert set(results) == {40}


def test_an_error_has_the_models_own_line():
    def broken(x):
        if x.sum() > 0:
            x = x @ x
        return x

    with pytest.raises(opweave.CaptureError, match="fails on the example") as caught:
        export(broken, torch.ones(3, 4), dynamic_shapes=None)
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].line == "x = x @ x"


def without_source():
    scope = {}
    exec("def made(x):\n    return x * 2 if x.sum() > 0 else x", scope)
    return scope["made"]


def in_a_generator(x):
    def parts():
        yield x * 2 if x.sum() > 0 else x

    return next(parts())


def takes_from_an_iterator(x, numbers=itertools.repeat(2)):  # noqa: B008
    return x if x.sum() > 0 else x * next(numbers)


def writes_a_file(x):
    if x.sum() < 0:
        Path("left behind").write_text("")
        return -x
    return x


def raises_only_in_an_export(x):
    if x.sum() < 0:
        x = -x
        if torch.compiler.is_exporting():
            raise NotImplementedError
    return x


def returns_more_or_less(x):
    return (x, x * 2) if x.sum() > 0 else (x,)


def never_joins(x):
    text = ""
    for i in range(12):
        text += "a" if x.sum() > i - 13 else "b"
    return x * text.count("a")


def recurses(x):
    return x if x.sum() > 0 else recurses(x + 0.001) + recurses(x + 0.002)


def text_of_a_counter(x):
    for i in range(int(x[0, 0]) + 2):
        x = x * {"round1": 5}.get(f"round{i}", 1)
    return x


def fails_on_the_other_path(x):
    return x if x.sum() > 0 else torch.from_numpy(x.numpy() * 2)


def raises_after_an_assumption(x):
    if x.sum() < 0 and len(bin(len(x))) == 4:
        raise ValueError
    return x * 2


@torch.library.custom_op("flow_test::unknown", mutates_args=())
def unknown(x: torch.Tensor) -> torch.Tensor:
    return -x


unknown.register_fake(torch.empty_like)

# Each holds for three rows of ones, and stops for five of their opposite.
ASSUMED = {
    "has no source": without_source(),
    "is a generator": in_a_generator,
    "cannot be set back": takes_from_an_iterator,
    "cannot be undone": writes_a_file,
    "NotImplementedError": raises_only_in_an_export,
    "tuple of 2": returns_more_or_less,
    "more than 16 paths": never_joins,
    "more than 12 deep": recurses,
    "plain number|Loop": text_of_a_counter,
    "NumPy|data": fails_on_the_other_path,
    "on the other path": raises_after_an_assumption,
    "flow_test::unknown": lambda x: x if x.sum() > 0 else unknown(x),
}


@pytest.mark.parametrize("why", ASSUMED)
def test_what_cannot_fork_is_checked_and_says_why(why):
    with pytest.warns(opweave.ExportWarning, match=rf"(?s)stops unless.*:\d+.*({why})"):
        export(ASSUMED[why], torch.ones(3, 4))
    assert not Path("left behind").exists()
    assert_matches(ASSUMED[why], torch.ones(3, 4))
    with pytest.raises(Exception, match="check that"):
        run(-torch.ones(5, 4))


def test_an_assumption_within_an_arm_or_a_loop_is_checked_only_there():
    def function(x):
        for row in x:
            if row[0] > 0:
                x = x * len(bin(x.shape[1]))
        return x

    with pytest.warns(opweave.ExportWarning, match="stops unless"):
        export(function, torch.ones(3, 4), dynamic_shapes=(({0: DYNAMIC, 1: DYNAMIC},),))
    assert_matches(function, torch.ones(2, 4))
    assert_matches(function, -torch.ones(2, 9))
    with pytest.raises(Exception, match="check that"):
        run(torch.ones(2, 9))


def test_a_loop_that_cannot_be_one_fixes_its_axis():
    with pytest.warns(opweave.ExportWarning, match=r"fixed at 3.*test_flow.py:\d+"):
        export(lambda x: [row * 2 for row in x], randn(3, 4))
    assert_matches(lambda x: list(x * 2), randn(3, 4))


def flat_target():
    return write_plugin("target: {deny: [If, Loop]}")


@pytest.mark.parametrize("function", [conditional_expression, containers, writes_in_an_arm])
def test_a_target_without_if_gets_a_formula(function):
    def static(x):
        return function(x.sum(0).expand(3, 4)) if function is writes_in_an_arm else function(x)

    assert check(static, target=flat_target())["If"] == 0


@pytest.mark.parametrize("function", [chain, until])
def test_a_target_without_if_or_loop_gets_a_check(function):
    with pytest.warns(opweave.ExportWarning, match=r"(?s)stops unless.*flow_cases.py:\d+"):
        export(function, torch.ones(3, 4), target=flat_target())
    assert not {"If", "Loop"} & set(op_types(onnx.load("m.onnx")))
    assert_matches(function, torch.ones(3, 4))


def test_reports_list_each_decision():
    def function(x):
        assert len(x) < 100
        for row in x:
            x = x + row
        if x.sum() > 0:
            x = x.exp()
        return x * len(bin(int(x[0, 0])))

    with pytest.warns(opweave.ExportWarning):
        program = export(function, torch.ones(2, 4) / 8, report="report.json")
    first = function.__code__.co_firstlineno
    wanted = {1: "an assertion", 2: "a Loop", 4: "an If", 6: "checked"}
    notes = [each["message"] for each in json.loads(Path("report.json").read_text())["diagnostics"]]
    for lines in program.explain().splitlines(), notes:
        for offset, outcome in wanted.items():
            place = f"test_flow.py:{first + offset}"
            assert any(place in line and outcome in line for line in lines), lines


ROOT = Path(__file__).parents[2]


def test_the_example_prints_what_the_manual_shows(capsys):
    runpy.run_path(str(ROOT / "examples/control_flow.py"), run_name="__main__")
    printed = capsys.readouterr().out.splitlines()
    manual = (ROOT / "docs/programs.md").read_text().splitlines()
    shown = [line for line in manual if line.startswith("control_flow.py:")]
    assert shown and set(shown) <= set(printed)


def test_the_example_of_the_readme():
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "README.md").read_text())
    Path("readme.py").write_text(next(each for each in blocks if "class Model" in each))
    model = runpy.run_path("readme.py")["Model"]()
    for rows in 1, 20:
        assert_matches(model, randn(rows, 3) * 9, sessions=open_sessions("model.onnx"))
