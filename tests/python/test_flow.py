"""Python's own branches and loops are right on every path."""

import collections
import concurrent.futures
import dataclasses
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
from kit import (
    DYNAMIC,
    Fn,
    all_nodes,
    assert_matches,
    dims,
    op_types,
    open_sessions,
    run,
    write_plugin,
)
from torch import nn, randn
from torch.nn import functional as F

Pair = collections.namedtuple("Pair", "left right")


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


def module(forward, **parts):
    model = type("Net", (nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        setattr(model, name, part)
    return model.eval()


CASES = {}


def case(ifs=None, loops=0):
    """With the number of Ifs and of Loops that it costs; None for any."""

    def register(function):
        CASES[function.__name__] = function, ifs, loops
        return function

    return register


@case(ifs=2)
def chain(x):
    if x.shape[0] > 4:
        y = x * 2
    elif x.sum() > 0:
        y = x[:1] + 1
    else:
        y = x.exp()
    return y


@case(ifs=2)
def conditional_expression(x):
    return (x.sin() if 1 < len(x) <= 3 else x.cos()) + 1


@case(ifs=1)
def operators_on_sizes(x):
    if not (x.shape[0] > 4 or x.shape[0] == 1) and x.shape != (2, 4):
        x = x.flip(0)
    return x


@case()
def second_test_is_guarded(x):
    return x[2] if len(x) > 2 and x[2, 0] > 0 else -x[0]


@case(ifs=0)
def numbers_need_no_if(x):
    scale, shift = (2.0, 1) if x.sum() > 0 else (0.5, len(x))
    return x * scale + shift


@case(ifs=0)
def arms_that_come_out_the_same(x):
    if x.sum() > 0:
        y = (x + 1).relu_()
    else:
        y = x + 1
        y.relu_()
    return y


@case(ifs=1)
def decided_by_the_enclosing_branch(x):
    if len(x) > 4:
        return x * 2 if len(x) > 2 else x * 3
    return x


@case(ifs=0)
def arms_that_raise(x):
    if len(x) > 100:
        for _ in range(2):
            x = x + 1
        raise ValueError("too long")
    elif x.isnan().any():
        raise ValueError("NaN")
    return x.relu()


@case(ifs=0)
def padding(x):
    if len(x) % 4:
        x = F.pad(x, (0, 0, 0, 4 - len(x) % 4))
    return x.reshape(-1, 16)


@case(ifs=0)
def mask(x):
    steps = torch.arange(len(x))
    keep = steps[:, None] >= steps
    if len(x) > 2:
        keep = keep & (steps[:, None] - steps < 2)
    return keep.float() @ x


def maybe(x):
    return None if x.sum() > 0 else x.mean()


@case(ifs=1)
def none_or_a_tensor(x):
    bias = maybe(x)
    return x if bias is None else x + bias


@case(ifs=1)
def choice_of_function(x):
    activation = torch.relu if len(x) > 2 else torch.tanh
    return activation(x)


@case(ifs=1)
def choice_of_axis(x):
    axis = 0 if len(x) > 2 else 1
    return x.softmax(axis)


def is_set(flag):
    return flag is True


@case()
def a_flag_is_a_real_bool(x):
    flag = False
    if x.sum() > 0:
        flag = True
    return x * 2 if is_set(flag) else x


@case(ifs=1)
def identity_of_a_bool(x):
    is_long = len(x) > 2
    return x * 2 if is_long is True else x


def is_plain(value):
    return type(value) in (torch.Tensor, int)


@case(ifs=0)
def exact_types(x):
    return x * 2 if is_plain(x) and is_plain(x.shape[0]) else x


@case()
def text_of_a_choice(x):
    level = 1 if x.sum() > 0 else 2
    return x * {"level1": 5}.get(f"level{level}", 7)


@case()
def order_of_a_dict(x):
    parts = {"a": x, "b": -x} if x.sum() > 0 else {"b": x * 2, "a": x * 3}
    return torch.cat(list(parts.values()))


@case(ifs=1)
def bool_for_an_op(x):
    return F.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=len(x) > 2)


@dataclasses.dataclass
class Box:
    value: torch.Tensor
    count: int = 0


@case(ifs=1)
def containers(x):
    box, table, row = Box(x), {"a": x}, [x, 1]
    if x.sum() > 0:
        box.value, box.count = x * 2, 3
        table["a"], row[1] = x + 1, 2
        pair = Pair(x.exp(), Box(x - 1))
    else:
        pair = Pair(x, Box(-x, 2))
    return (
        box.value * box.count + table["a"] * row[1] + pair.left + pair.right.value * pair[1].count
    )


@case(ifs=1)
def writes_in_an_arm(x):
    y = x.clone()
    column = y[:, 0]
    if x.sum() > 0:
        column.mul_(2)
        y[-1] = 7
    return y, column


@case()
def write_after_a_choice_of_names(x):
    first, second = x + 1, x * 2
    chosen = first if x.sum() > 0 else second
    chosen.zero_()
    return first, second


@case()
def write_after_padding(x):
    y = z = x + 1
    if len(x) % 2:
        z = F.pad(y, (0, 0, 0, 1))
    z.neg_()
    return y, z


@case()
def caught(x):
    try:
        if x.sum() > 0:
            raise KeyError
        y = x * 2
    except KeyError:
        y = -x
    finally:
        x = x + 1
    return x + y


@case()
def return_within_with(x):
    with torch.no_grad():
        if x.sum() > 0:
            return x * 2
    return x - 1


@case()
def closure(x):
    total = x

    def add(value):
        nonlocal total
        if value.sum() > 0:
            total = total + value

    add(x[0])
    add(x[-1])
    return total


@case()
def small_int_as_a_key(x):
    return x * {0: 2.0, 1: 3.0}[len(x) % 2]


@case()
def choice_by_index(x):
    return [torch.sin, torch.cos, torch.tanh, torch.abs][x[0].argmax()](x)


@case(ifs=0, loops=1)
def over_a_range(x):
    total, count = torch.zeros(4), 0
    for i in range(1, len(x), 2):
        total = total * 0.5 + x[i] * i
        count += 2
    return total, count


@case(ifs=0, loops=1)
def over_rows(x):
    state, steps = x[0] * 0, []
    for i, (row, other) in enumerate(zip(x, reversed(x), strict=True), 1):
        state = (state + row * other / i).tanh()
        steps.append(state)
    return torch.stack(steps) + x, torch.cat(steps), steps[-1], steps[0]


@case(ifs=0, loops=1)
def comprehension(x):
    return torch.cat([x[i : i + 2] * i for i in reversed(range(len(x)))])


@case(loops=None)
def comprehension_with_a_test(x):
    return torch.stack([x[0]] + [row for row in x if row.sum() > 0])


@case(ifs=0, loops=1)
def growing_tensor(x):
    out = x[:0]
    for row in x:
        out = torch.cat([out, row[None] * 2])
    return out + x


@case(ifs=0, loops=1)
def writes_in_a_loop(x):
    y = torch.zeros_like(x)
    for i in range(len(x)):
        y[i] = x[i] + y[i - 1]
    for_all = y.sum()
    return y, for_all


@case(ifs=0, loops=1)
def constant_written_in_a_loop(x):
    count, y = torch.zeros(()), x[0]
    for _ in x:
        y = y + count.item()
        count += 1
    return y


@case(ifs=0, loops=1)
def until(x):
    steps = 0.0
    while x.abs().max() > 0.5:
        x, steps = x / 2, steps + 1
    return x, steps


@case(loops=1)
def break_and_continue(x):
    total = x[0]
    for row in x:
        if row[0] < 0:
            continue
        if row[1] > 3:
            break
        total = total + row
    else:
        total = -total
    return total


@case(loops=2)
def return_from_nested_loops(x):
    for i in range(len(x)):
        for j in range(i):
            if x[i, 0] > x[j, 0] + 1:
                return x[i] - x[j]
    return x[0]


@case(loops=1)
def forever(x):
    while True:
        x = x * 0.5
        if x.abs().sum() < 1:
            return x


@case(loops=1)
def at_most_so_often(x):
    for i in range(1000):  # noqa: B007
        x = x * 0.5
        if x.abs().sum() < 1:
            break
    return x * i


@case(loops=1)
def starts_as_none(x):
    previous, total = None, x[0] * 0
    for row in x:
        if previous is not None:
            total = total + row * previous
        previous = row
    return total


@case(loops=None)
def starts_as_zero(x):
    total = 0
    for row in x:
        total += row.max()
    return total, x + sum(row * i for i, row in enumerate(x)) * 0.5


@case(ifs=0, loops=1)
def assigned_only_in_the_loop(x):
    for row in x:
        last = row * 2
    return last


@case(loops=None)
def numbers_in_a_list(x):
    path = [0]
    for row in x:
        path.append(row.argmax().item() + path[-1])
    path.reverse()
    path.insert(1, path.pop())
    return torch.tensor(path[1:]), sum(path), max(path), len(path)


@case(ifs=0, loops=1)
def split_by_a_list(x):
    sizes = ((x[:, 0] > 0) + 1).tolist()
    return torch.stack([part.sum(0) for part in x.repeat(2, 1)[: sum(sizes)].split(sizes)])


@case(ifs=0, loops=2)
def pieces(x):
    chunks = [chunk.softmax(0) for chunk in x.split(2)]
    return torch.cat(chunks), torch.stack(x.unbind(0), 1)


@case(ifs=2)
def appends_in_arms(x):
    parts = [x]
    if x.sum() > 0:
        parts.append(x * 2)
    if len(x) > 2:
        parts.append(x[:2])
    return torch.cat(parts)


def collect(parts, x):
    if x.sum() > 0:
        parts.append(x * 2)


@case()
def appends_to_the_callers_list(x):
    parts = other_name = [x]
    collect(parts, x)
    return torch.cat(other_name)


@case(loops=None)
def weights_by_round(x):
    factors, total = [x[0], x[0] * 2, x[-1]], x[0]
    for i in range(len(x)):
        total = total + factors[i % 3]
    return total


@case()
def nothing_found(x):
    kept = x[x > 4]
    if not len(kept):
        return x.new_zeros(1)
    return kept / kept.max()


@case(loops=1)
def number_or_tensor(x):
    best, position = float("-inf"), -1
    for i in range(len(x)):
        if x[i].sum() > best:
            best, position = x[i].sum(), i
    return x[position]


@case(ifs=1)
def mask_that_only_one_path_can_make(x):
    keep = x[:, 0] > 0
    if len(x) > 2:
        keep = keep & torch.ones(len(x) - 3, dtype=torch.bool).all()
    return keep


@case(loops=None)
def list_of_tuples(x):
    history = []
    for row in x:
        history.append((row * 2, row.argmax().item()))
    return torch.stack([row * at for row, at in reversed(history)]), history[-1][0]


@case(loops=None)
def extended_lists(x):
    rows = other_name = [x[0]]
    rows.extend(row + 1 for row in x)
    rows += [row * 2 for row in x]
    factors = [1.0] * len(x)
    factors[0] = 2.0
    return torch.stack([x[-1], *other_name]), torch.tensor(factors)


@case(loops=2)
def any_and_all(x):
    is_odd = any(row.sum() > 3 for row in x) and not all(v > 0 for v in x[:, 0].tolist())
    return x * 2 if is_odd else x


@case(ifs=0, loops=3)
def built_in_loops(x):
    for steps in itertools.count():  # noqa: B007
        x = x / 2
        if x.abs().max() < 0.3:
            break
    return functools.reduce(torch.maximum, x) * steps, torch.stack(list(map(torch.relu, x)))


@case(ifs=0, loops=None)
def ragged_pieces(x):
    first, second = x.repeat(2, 1).chunk(2)
    return first - second * 2, nn.utils.rnn.pad_sequence([p * 2 for p in x.chunk(4)])


@case(ifs=3, loops=1)
def experts_that_are_hit(x):
    experts, chosen, y = [torch.sin, torch.cos, torch.tanh, torch.abs], x.argmax(1), x * 0
    for index in F.one_hot(chosen, 4).sum(0).nonzero():
        y[chosen == index] = experts[index](x[chosen == index])
    return y


@case()
def matched(x):
    match len(x):
        case 1:
            return x * 2
        case 2 | 3 if (top := x.max()) > 1:
            return x / top
    return -x


@case(ifs=1)
def takes_from_a_generator(x):
    numbers = (each for each in (2, 3))
    if x.sum() < 0:
        x = x * next(numbers)
    return x * next(numbers)


CASES["inner_lambda"] = (lambda: lambda x: -x if x.sum() > 0 else x.exp())(), 1, 0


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
    export(counts_in_a_global, randn(3, 4))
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
    with pytest.warns(opweave.ExportWarning, match=r"(?s)stops unless.*test_flow.py:\d+"):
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
