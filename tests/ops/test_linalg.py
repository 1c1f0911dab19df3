import pytest
import torch
from kit import check, convert, op_types, run, save
from torch import linalg

CLOSE = {"rtol": 1e-8, "atol": 1e-9}


def matrices(*shape):
    return torch.randn(shape, dtype=torch.float64)


def test_solvers_at_any_size():
    def solve(a, b):
        factors = linalg.lu_factor(a)
        lower = linalg.cholesky(a @ a.mT)
        return [
            *(linalg.inv(a), linalg.solve(a, b), linalg.solve(a, b.mT, left=False), *factors),
            *(linalg.lu_solve(*factors, b, adjoint=True), linalg.det(a), *linalg.slogdet(a)),
            *(lower, b.cholesky_solve(lower), linalg.solve_triangular(a, b, upper=True)),
            *(linalg.matrix_power(a, -3), linalg.matrix_exp(a), *linalg.qr(a), *linalg.lu(a)),
        ]

    others = [(matrices(3, 7, 7), matrices(3, 7, 2))]
    check(
        solve,
        matrices(2, 5, 5),
        matrices(2, 5, 2),
        dynamic=[[0, 1, 2], [0, 1]],
        others=others,
        **CLOSE,
    )


@pytest.mark.parametrize("shape", [(2, 6, 3), (3, 6), (2, 0, 3)])
def test_rectangular_factorisations(shape):
    def factor(a):
        return (
            *linalg.lu(a),
            *linalg.qr(a, "complete"),
            *a.geqrf(),
            linalg.pinv(a),
            linalg.svdvals(a),
        )

    check(factor, matrices(*shape), **CLOSE)


def test_a_small_inverse_has_no_loop():
    assert "Loop" not in op_types(check(linalg.inv, torch.eye(4).roll(1, 0) + 0.1))


def test_failures_are_reported_in_info():
    def diagnose(a):
        return linalg.cholesky_ex(a).info, linalg.inv_ex(a).info, linalg.matrix_rank(a), a.logdet()

    check(
        diagnose, torch.stack([torch.eye(3), torch.ones(3, 3), torch.tensor([1.0, 1, -1]).diag()])
    )


def test_indefinite_matrices_take_pairs_of_pivots():
    def solve(a, b):
        factors = linalg.ldl_factor(a)
        return *factors, linalg.ldl_solve(*factors, b)

    a = matrices(8, 6, 6)
    assert (linalg.ldl_factor(a + a.mT).pivots < 0).any()
    check(solve, a + a.mT, matrices(8, 6, 2), **CLOSE)


@pytest.mark.parametrize("full", [False, True])
def test_singular_vectors_are_valid_whatever_their_signs(full):
    save(lambda a: tuple(linalg.svd(a, full)), matrices(2, 5, 3), dynamic=[[0]])
    convert()
    low_rank = matrices(2, 5, 1) @ matrices(2, 1, 3)
    for a in (matrices(4, 5, 3), low_rank, low_rank * 0, matrices(2, 5, 3) * 1e-200):
        u, s, vh = run(a)
        scale = a.abs().max().item()
        torch.testing.assert_close(s, linalg.svdvals(a), rtol=0, atol=1e-13 * scale)
        torch.testing.assert_close(u[..., :3] * s[:, None] @ vh, a, rtol=0, atol=1e-13 * scale)
        for basis in (u, vh):
            gram = basis.mT @ basis
            torch.testing.assert_close(gram, torch.eye(gram.shape[-1]).to(gram).expand_as(gram))


def test_eigenvectors_are_valid_whatever_their_signs():
    save(lambda a: tuple(linalg.eigh(a)), matrices(2, 5, 5), dynamic=[[0, 1, 2]])
    convert()
    for half in (matrices(3, 12, 12), torch.eye(4).double().flip(0).repeat(2, 1, 1)):
        a = half + half.mT
        values, vectors = run(a)
        torch.testing.assert_close(values, linalg.eigvalsh(a), **CLOSE)
        torch.testing.assert_close(vectors * values[:, None] @ vectors.mT, a, **CLOSE)


@pytest.mark.skipif(not hasattr(torch.linalg, "polar"), reason="an older torch")
def test_matrix_roots_and_polar_factors():
    def factors(a):
        return torch.linalg.matrix_sqrth(a.mT @ a + torch.eye(3)), *torch.linalg.polar(a)

    check(factors, torch.randn(2, 5, 3))
