"""The judge takes another answer only where PyTorch leaves it open."""

import functools

import numpy as np
import pytest
from opinfo import cache, open_answers

SAME = functools.partial(cache.assert_same, suite="float32")


def is_allowed(name, got, expected, x=None, **arguments):
    try:
        arrays = ([np.asarray(each) for each in answer] for answer in (got, expected))
        open_answers.assert_allowed(name, *arrays, x, arguments, SAME)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("values", "indices", "is_sorted", "allowed"),
    [
        ([7, 5, 5], [1, 3, 0], True, True),
        ([5, 7, 5], [0, 1, 3], False, True),
        ([5, 7, 5], [0, 1, 3], True, False),
        ([7, 5, 5], [1, 0, 0], True, False),
        ([7, 5, 5], [1, 0, 2], True, False),
        ([7, 5, 5], [1, 0, -1], True, False),
        ([7, 5, 2], [1, 0, 2], True, False),
    ],
)
def test_topk(values, indices, is_sorted, allowed):
    x, expected = np.array([5, 7, 2, 5]), ([7, 5, 5], [1, 0, 3])
    assert is_allowed("topk", (values, indices), expected, x, dim=-1, sorted=is_sorted) == allowed


def test_an_index_of_a_median_names_the_median():
    x, expected = np.array([[3, 3, 9], [1, 4, 8]]), ([3, 4], [0, 1])
    assert is_allowed("median", ([3, 4], [1, 1]), expected, x, dim=1)
    assert not is_allowed("median", ([3, 4], [2, 1]), expected, x, dim=1)
    assert not is_allowed("median", ([9, 4], [2, 1]), expected, x, dim=1)
    assert not is_allowed("median", [4], [3], x)


def test_vectors_may_change_sign_only_in_pairs():
    a = np.random.default_rng(0).normal(size=(4, 3))
    u, s, vh = expected = np.linalg.svd(a)
    assert is_allowed("linalg.svd", (-u, s, -vh), expected)
    assert not is_allowed("linalg.svd", (-u, s, vh), expected)
    assert not is_allowed("linalg.svd", (u * 2, s, vh / 2), expected)
    assert not is_allowed("linalg.svd", (u * [1, 1, 1, 0], s, vh), expected)
    values, vectors = expected = np.linalg.eigh(a.T @ a)
    assert is_allowed("linalg.eigh", (values, vectors * [1, -1, 1]), expected)
    assert not is_allowed("linalg.eigh", (values, vectors[:, ::-1]), expected)
    assert not is_allowed("linalg.eigh", (values[::-1], vectors[:, ::-1]), expected)


def test_eigenvectors_may_change_phase_and_move_with_their_values():
    a = np.random.default_rng(0).normal(size=(4, 4))
    values, vectors = np.linalg.eig(a)

    def allows(*got):
        got, expected = (
            [np.stack([z.real, z.imag], -1) for z in r] for r in (got, (values, vectors))
        )
        return is_allowed("linalg.eig", got, expected, a)

    assert allows(values[::-1], vectors[:, ::-1] * 1j)
    assert not allows(values[::-1], vectors)
    assert not allows(values, vectors * 2)
    assert not allows(values[[0, 0, 0, 0]], vectors[:, [0, 0, 0, 0]])
