"""Where PyTorch allows several answers, what each of them must satisfy.

A check takes the results, eager's, the op's first input, its other arguments by name, and the
suite's comparison of two lists of arrays. It raises AssertionError.
"""

import numpy as np


def assert_indices_pick_values(values, indices, x, dim):
    x = np.atleast_1d(x)
    if values.ndim < x.ndim:
        values, indices = np.expand_dims(values, dim), np.expand_dims(indices, dim)
    assert ((indices >= 0) & (indices < x.shape[dim])).all(), "an index is out of range"
    np.testing.assert_array_equal(np.take_along_axis(x, indices, dim), values)
    assert np.diff(np.sort(indices, dim), axis=dim).all(), "an index is given twice"


def selection(got, expected, x, arguments, assert_same):
    """Open: which of several equal elements an index names, and the order of an unsorted topk."""
    assert len(expected) == 2, "there are no indices, so nothing is open"
    dim = arguments["dim"]
    values, wanted = got[0], expected[0]
    if not arguments.get("sorted", True) and x.ndim:
        values, wanted = np.sort(values, dim), np.sort(wanted, dim)
    assert_same([values], [wanted])
    assert_indices_pick_values(*got, x, dim)


def assert_orthonormal_columns(vectors, assert_same):
    products = vectors.mT @ vectors
    identity = np.eye(products.shape[-1], dtype=products.dtype)
    assert_same([products], [np.broadcast_to(identity, products.shape)])


def assert_factors(got, expected, assert_same):
    """Each is left vectors, values and right vectors. Open: the basis of each value's space."""

    def product(left, values, right):
        count = values.shape[-1]
        return (left[..., :count] * values[..., None, :]) @ right[..., :count].mT

    assert_same([got[1], product(*got)], [expected[1], product(*expected)])
    assert_orthonormal_columns(got[0], assert_same)
    assert_orthonormal_columns(got[2], assert_same)


def svd(got, expected, x, arguments, assert_same):
    assert arguments["compute_uv"], "there are no vectors, so nothing is open"
    assert_factors(got, expected, assert_same)


def linalg_svd(got, expected, x, arguments, assert_same):
    assert_factors(*((u, s, vh.mT) for u, s, vh in (got, expected)), assert_same)


def eigh(got, expected, x, arguments, assert_same):
    assert_factors(*((v, w, v) for w, v in (got, expected)), assert_same)


def as_complex(pairs):
    return pairs[..., 0] + 1j * pairs[..., 1]


def eigvals(got, expected, x, arguments, assert_same):
    """Open: the order."""
    ours, theirs = (np.sort(as_complex(each[0])) for each in (got, expected))
    assert_same([ours.real, ours.imag], [theirs.real, theirs.imag])


def eig(got, expected, x, arguments, assert_same):
    """Open: the order, and each vector's phase."""
    eigvals(got, expected, x, arguments, assert_same)
    values, vectors = map(as_complex, got)
    image, scaled = x @ vectors, vectors * values[..., None, :]
    lengths = np.linalg.norm(vectors, axis=-2)
    assert_same(
        [image.real, image.imag, lengths], [scaled.real, scaled.imag, np.ones_like(lengths)]
    )


CHECKS = {"svd": svd, "linalg.svd": linalg_svd, "linalg.eigh": eigh}
CHECKS |= {"linalg.eig": eig, "linalg.eigvals": eigvals}
CHECKS |= dict.fromkeys(["topk", "kthvalue", "median", "nanmedian", "mode"], selection)


def assert_allowed(name, got, expected, x, arguments, assert_same):
    """Raise AssertionError unless `got` is another answer that PyTorch could have given."""
    assert [(a.shape, a.dtype) for a in got] == [(a.shape, a.dtype) for a in expected]
    CHECKS[name](got, expected, x, arguments, assert_same)
