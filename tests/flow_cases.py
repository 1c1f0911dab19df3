"""Functions with Python's own branches and loops, each with the Ifs and Loops that it costs."""

import collections
import dataclasses
import functools
import itertools

import torch
from torch import nn
from torch.nn import functional as F

Pair = collections.namedtuple("Pair", "left right")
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
