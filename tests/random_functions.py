"""Seeded random Python functions of branches, loops, early exits, lists and writes.

All their values are small whole numbers, so no rounding can tip a test the other way.
"""

import random
import textwrap

import torch

HEAD = """\
import types

import torch


def function(x, y):
    n = x.shape[0]
    a, b, v = x + 1, x * 2, y.clone()
    k, flag, items = 1, False, [y * 2]
    box = types.SimpleNamespace(count=0, total=y + 1)
"""
HELPER = """

def helper(t, k):
    if {}:
        return t + k
    return -t if t.sum() > 3 else t % 5
"""
RESULTS = "a", "b", "v", "a + b", "a * k", "box.total", "torch.stack(items)", "v * box.count"
VALUES = [
    "a = (a + v) % 7",
    "a = a.flip(0) - k",
    "a = (a - b).clamp(-9, 9)",
    "b = (b * 2 + 1) % 5",
    "b = a.cumsum(0) % 11",
    "v = a.sum(0) % 9 - 4",
    "v = v.roll(1) + n",
    "v = (v + items[-1]) % 6",
    "v = helper(v, k)",
    "b = helper(b, n)",
    "k = (k * 3 + n) % 7",
    "k += 1",
    "k = int(v.sum()) % 4",
    "k = min(k + len(items), 6)",
    "box.count += 2",
    "box.total = (box.total + v) % 8",
    "items.append(v + k)",
    "items.append(b.sum(0) % 3)",
    "v = torch.stack([item - 1 for item in items]).sum(0) % 7",
    "b = torch.stack([row * 2 + i for i, row in enumerate(a)]) % 9",
]
WRITES = [
    "a.add_(1)",
    "a -= v",
    "b.neg_()",
    "a[0] = v",
    "b[:, 1] += k",
    "a[1:].clamp_(-3, 3)",
    "v.add_(1).remainder_(5)",
    "v[2] = n",
    "box.total.sub_(1)",
    "b[b > 3] = 0",
    "b = a",
]
TESTS = [
    "n > {count}",
    "n % 2 == 0",
    "1 < n <= {count}",
    "k > {count}",
    "k == n",
    "len(items) > 2",
    "box.count < {count}",
    "a.sum() > {level}",
    "v[{axis}] > {level}",
    "(b > {level}).any()",
    "v.max().item() < {level}",
    "a[1:].shape == b[:2].shape",
    "len(a[a > {level}]) > 3",
    "flag",
]
# Each with what uses its variables.
LOOPS = [
    ("for {i} in range(n):", "v = (v + a[{i}]) % 7"),
    ("for {i} in range(1, n, 2):", "b[{i}] = a[{i} - 1] + 1"),
    ("for {i} in reversed(range(n)):", "k = (k + {i}) % 5"),
    ("for {i} in range(k % 3):", "v = v + {i}"),
    ("for {i} in range(2):", "k += {i}"),
    ("for {i} in range(12):", "v = (v + {i}) % 4"),
    ("for {i} in x:", "v = (v - {i}) % 5"),
    ("for {i}, {j} in enumerate(x):", "items.append({j} * {i})"),
    ("for {i}, {j} in zip(x, b + 1):", "box.total = ({i} - {j}) % 6"),
    ("for {i} in reversed(x):", "a = (a + {i}) % 7"),
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"i{count}" for count in range(1000))
        self.budget = self.random.randint(4, 12)
        self.results = self.random.sample(RESULTS, 3)

    def test(self, depth=0):
        pick = self.random
        form = pick.choices(["{}", "not ({})", "({} and {})", "({} or {})"], [6, 1, 1, 1])[0]
        if form != "{}" and depth < 2:
            return form.format(self.test(depth + 1), self.test(depth + 1))
        numbers = {"count": pick.randint(1, 4), "level": pick.randint(-2, 5)}
        return pick.choice(TESTS).format(axis=pick.randrange(4), **numbers)

    def result(self):
        shift = self.random.randint(0, 9)
        return "return " + ", ".join(f"{each} + {shift}" for each in self.results)

    def block(self, depth, in_loop, first=()):
        lines = [*first]
        for _ in range(self.random.randint(1, 3)):
            lines += self.statement(depth, in_loop)
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop):
        pick = self.random
        self.budget -= 1
        kinds = {"value": 5, "write": 2, "choice": 1}
        if self.budget > 0 and depth < 3:
            kinds |= {"branch": 3, "exit": 1 + 2 * in_loop, "each": 2, "until": 1}
        kind = pick.choices(list(kinds), list(kinds.values()))[0]
        if kind in ("value", "write"):
            return [pick.choice(VALUES if kind == "value" else WRITES)]
        return getattr(self, kind)(depth + 1, in_loop)

    def choice(self, _depth, _in_loop):
        forms = ["v = v + 1 if {} else v * 2 % 7", "k = 2 if {} else k", "flag = bool({})"]
        return [self.random.choice(forms).format(self.test())]

    def branch(self, depth, in_loop):
        lines = [f"if {self.test()}:", *self.block(depth, in_loop)]
        for header in self.random.choice([[], [], ["else"], [f"elif {self.test()}", "else"]]):
            lines += [f"{header}:", *self.block(depth, in_loop)]
        return lines

    def exit(self, _depth, in_loop):
        way = self.random.choice([self.result(), *["break", "continue"] * in_loop])
        before = [f"    {self.random.choice(VALUES + WRITES)}"] * self.random.randint(0, 1)
        return [f"if {self.test()}:", *before, f"    {way}"]

    def each(self, depth, _in_loop):
        names = {"i": next(self.names), "j": next(self.names)}
        header, use = (part.format(**names) for part in self.random.choice(LOOPS))
        otherwise = ["else:", "    k += 2"] * (self.random.random() < 0.1)
        return [header, *self.block(depth, True, [use]), *otherwise]

    def until(self, depth, _in_loop):
        name = next(self.names)
        first = [f"{name} += 1"]
        header = f"while {name} < 4 and {self.test()}:"
        if self.random.random() < 0.3:
            header, first = "while True:", [*first, f"if {name} > n:", "    break"]
        return [f"{name} = 0", header, *self.block(depth, True, first)]

    def text(self):
        lines = []
        while self.budget > 0:
            lines += self.statement(0, False)
        body = textwrap.indent("\n".join([*lines, self.result()]), "    ")
        test = self.random.choice(["k > 2", "t.shape[0] > 2", "t.min() < 0"])
        return HEAD + body + "\n" + HELPER.format(test)


def source(seed):
    return Writer(seed).text()


def samples(seed):
    """The first is the example."""
    generator = torch.Generator().manual_seed(seed)
    rows = [1 + seed % 4, 1, 2, 2, 3, 4, 5, 6, 0]
    return [
        tuple(torch.randint(-4, 6, shape, generator=generator).float() for shape in ((n, 4), (4,)))
        for n in rows
    ]
