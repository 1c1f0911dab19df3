"""Draws small programs of views, writes and reads, as Python source.

Each statement is tried in eager PyTorch, at every size that the program will see, and is kept only
if its outcome is defined there.
"""

import dataclasses
import random

import torch

# In a statement, {a} and {b} are tensors, {d} and {e} dims of {a}, {p} an order of its dims,
# {i} and {j} small ints of either sign, and {n} a positive one.
VIEWS = [
    "{a}[{i}]",
    "{a}[{i}:{j}]",
    "{a}[..., {i}:]",
    "{a}[:, {i}::{n}]",
    "{a}[::{n}, None]",
    "{a}.select({d}, {i})",
    "{a}.narrow({d}, {i}, {n})",
    "{a}.transpose({d}, {e})",
    "{a}.permute({p})",
    "{a}.movedim({d}, {e})",
    "{a}.mT",
    "{a}.view(-1)",
    "{a}.view(-1, {n})",
    "{a}.unflatten({d}, ({n}, -1))",
    "{a}.unsqueeze({d})",
    "{a}.squeeze({d})",
    "{a}.diagonal({i}, {d}, {e})",
    "{a}.expand({n}, *{a}.shape)",
    "{a}.unfold({d}, 2, {n})",
    "{a}.split({n}, {d})[{i}]",
    "{a}.split([1, {a}.shape[{d}] - 1], {d})[{i}]",
    "{a}.chunk({n}, {d})[{i}]",
    "{a}.tensor_split({n}, {d})[{i}]",
    "{a}.tensor_split([{i}, {j}], {d})[1]",
    "{a}.unbind({d})[{i}]",
    "{a}.as_strided((2, {n}), ({n}, 1))",
    "{a}.as_strided(({n},), (2,), {n})",
    "{a}.detach()",
    "torch.atleast_3d({a})",
    "torch.atleast_2d({a}, {b})[1]",
    "torch.broadcast_tensors({a}, {b})[0]",
    "torch.meshgrid({a}, {b}, indexing='xy')[1]",
    "torch.einsum('...ij->...ji', {a})",
    "torch.view_as_real(torch.view_as_complex({a}))",
    # These are views only sometimes.
    "{a}.reshape(-1)",
    "{a}.reshape({n}, -1)",
    "{a}.reshape_as({b})",
    "{a}.flatten({d})",
    "{a}.ravel()",
    "{a}.contiguous()",
    "{a}.float()",
    "{a}.double()",
    "{a}.to({a}.dtype, copy=True)",
    "{a}.type_as({b})",
    "{a}.sum_to_size({a}.shape)",
    "torch.nn.functional.dropout({a}, training=False)",
]
READS = [
    "{a} + {n}",
    "{a}.clone()",
    "{a} - {b}",
    "{a}.sum({d})",
    "{a}.flip({d})",
    "torch.cat([{a}, {b}], {d})",
    "{a}.add_({n})",
]
WRITES = [
    "{a}.add_({i})",
    "{a}.mul_(-2)",
    "{a}.neg_()",
    "{a}.clamp_(min={i})",
    "{a}.zero_()",
    "{a}.fill_({i})",
    "{a}.tril_({i})",
    "{a}.cumsum_({d})",
    "{a}.sub_({b})",
    "{a}.copy_({b})",
    "{a}.add_({b}.sum())",
    "{a}.masked_fill_({a} > {i}, {j})",
    "{a}.index_fill_({d}, torch.tensor([0, -1]), {j})",
    "{a}[{i}] = {j}",
    "{a}[..., {i}:] += {n}",
    "{a}[{i}] = {b}",
    "{a}[{a} < {i}] = {j}",
    "{a}[torch.tensor([-1, 0])] *= 2",
    "torch.add({a}, {n}, out={a})",
    "torch.neg({b}.expand_as({a}).to({a}.dtype), out={a})",
    "torch._foreach_add_([{a}, {b}], {n})",
]
SHAPE_CHANGES = [
    "{a}.unsqueeze_({d})",
    "{a}.squeeze_({d})",
    "{a}.transpose_({d}, {e})",
    "{a}.t_()",
]
ROWS = (4, 5, 7)


@dataclasses.dataclass
class Program:
    seed: int
    source: str
    # The first is the example; only a dynamic program has more.
    inputs: list

    def __call__(self, x):
        scope = {"torch": torch}
        exec(self.source, scope)
        return scope["program"](x)


def addresses(tensor):
    """Where each element starts in memory."""
    size = tensor.element_size()
    places = torch.arange(tensor.untyped_storage().nbytes() // size)
    places = places.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return (places * size + tensor.untyped_storage().data_ptr()).flatten().tolist()


def overlap(*tensors):
    every = [address for tensor in tensors for address in addresses(tensor)]
    return len(set(every)) < len(every)


def replay(lines, x):
    scope = {"torch": torch, "v0": x.clone()}
    exec("\n".join(lines), scope)
    return scope


def draw_statement(rng, scope, names):
    """Return a statement, whether it defines a new name, and the tensors that must not overlap."""
    a, b = rng.choice(names[-3:] + names), rng.choice(names)
    rank = max(scope[a].ndim, 1)
    [family] = rng.choices([VIEWS, READS, WRITES, SHAPE_CHANGES], [9, 2, 7, 1])
    template = rng.choice(family)
    text = template.format(
        a=a,
        b=b,
        d=rng.randrange(-rank, rank),
        e=rng.randrange(-rank, rank),
        p=rng.sample(range(rank), rank),
        i=rng.randint(-2, 2),
        j=rng.randint(-3, 3),
        n=rng.randint(1, 3),
    )
    writes = family is WRITES or ("_(" in template and family is READS)
    disjoint = [a, b] if "{b}" in template else [a]
    return text, family in (VIEWS, READS), disjoint if writes else []


def draw(seed, dynamic):
    rng = random.Random(seed)
    tail = rng.choice([(6,), (4,), (3, 2), (2, 4), (1, 3), (3, 3)])
    generator = torch.Generator().manual_seed(seed)
    inputs = [
        torch.randint(-9, 10, (rows, *tail), generator=generator).float()
        for rows in (ROWS if dynamic else ROWS[:1])
    ]
    lines = [rng.choice(["v1 = v0 + 1", "v1 = v0.transpose(0, -1) * 2", "v1 = v0[1:]"])]
    names, length = ["v0", "v1"], rng.randint(6, 12)
    scopes = [replay(lines, x) for x in inputs]
    while len(lines) < length:
        text, defines, disjoint = draw_statement(rng, scopes[0], names)
        if any(overlap(*(scope[name] for name in disjoint)) for scope in scopes):
            continue
        known = [*names, f"v{len(names)}"] if defines else names
        line = f"{known[-1]} = {text}" if defines else text
        try:
            after = [replay([*lines, line], x) for x in inputs]
        except (RuntimeError, IndexError, ValueError):
            continue
        # A graph cannot have a rank that depends on a size.
        if len({tuple(scope[name].ndim for name in known) for scope in after}) == 1:
            lines, names, scopes = [*lines, line], known, after
    returned = ["v1", *rng.sample(names, min(len(names), 3))]
    lines.append(f"return {', '.join(f'{name} * 1' for name in returned)}")
    return Program(seed, "\n    ".join(["def program(v0):", *lines]), inputs)
