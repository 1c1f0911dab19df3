"""Random ops cannot match eager draw by draw, so their distributions are compared."""

import torch
from kit import convert, run, save

COUNT = 20_000
WEIGHTS = torch.tensor([0.5, 0.0, 3.0, 1.5])

DRAWS = {
    "rand": lambda x: torch.rand(COUNT),
    "rand_half": lambda x: torch.rand_like(x, dtype=torch.float16),
    "randn": lambda x: torch.randn_like(x),
    "independent": lambda x: torch.randn_like(x) - torch.randn_like(x),
    "randn_complex": lambda x: torch.randn(COUNT, dtype=torch.complex64).abs(),
    "uniform": lambda x: x.clone().uniform_(-2, 5),
    "normal": lambda x: x.clone().normal_(1, 3),
    "normal_of_tensors": lambda x: torch.normal(x, x + 1),
    "randint": lambda x: torch.randint(-3, 4, x.shape),
    "randint_like": lambda x: torch.randint_like(x, 5),
    "random": lambda x: x.to(torch.uint8).random_(),
    "bernoulli": lambda x: torch.bernoulli(x),
    "bernoulli_of_a_number": lambda x: x.clone().bernoulli_(0.2),
    "multinomial": lambda x: torch.multinomial(WEIGHTS, COUNT, replacement=True),
    "second_without_replacement": lambda x: torch.multinomial(WEIGHTS.expand(COUNT, 4), 2)[:, 1],
    "exponential": lambda x: x.clone().exponential_(2),
    "geometric": lambda x: x.clone().geometric_(0.3),
    "cauchy": lambda x: x.clone().cauchy_(1, 2),
    "log_normal": lambda x: x.clone().log_normal_(0.5, 0.7),
    "randperm": lambda x: torch.randperm(x.shape[0]) - torch.arange(x.shape[0]),
}


def distance(first, second):
    """The Kolmogorov-Smirnov statistic of two samples."""
    first, second = (sample.double().sort().values for sample in (first, second))
    points = torch.cat([first, second])
    below = [torch.searchsorted(sample, points, right=True) for sample in (first, second)]
    return (below[0] - below[1]).abs().max().item() / COUNT


def test_distributions():
    x = torch.rand(COUNT) / 2
    save(lambda x: [draw(x) for draw in DRAWS.values()], x, dynamic=[[0]])
    convert()
    for (name, draw), got in zip(DRAWS.items(), run(x), strict=True):
        expected = draw(x)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape), name
        # Samples of one distribution differ by this much less than once in ten million runs.
        assert distance(got, expected) < 0.03, name


def test_randperm_is_a_permutation():
    save(lambda x: x[torch.randperm(x.shape[0])], torch.arange(9), dynamic=[[0]])
    convert()
    [shuffled] = run(torch.arange(50))
    assert shuffled.sort().values.equal(torch.arange(50))
    assert not shuffled.equal(torch.arange(50))
