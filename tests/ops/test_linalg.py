import opweave
import pytest
import torch
from kit import assert_matches, check, check_directly, convert, op_types, run, save
from torch import linalg

CLOSE = {"rtol": 1e-8, "atol": 1e-9}


BOTH_FIELDS = pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)


def matrices(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype)


def run_complex(a):
    return [torch.view_as_complex(result) for result in run(a)]


@BOTH_FIELDS
def test_solvers_at_any_size(dtype):
    def solve(a, b):
        factors = linalg.lu_factor(a)
        lower = linalg.cholesky(a @ a.mH)
        return [
            *(linalg.inv(a), linalg.solve(a, b), linalg.solve(a, b.mT, left=False), *factors),
            *(linalg.lu_solve(*factors, b, adjoint=True), linalg.det(a), *linalg.slogdet(a)),
            *(lower, b.cholesky_solve(lower), linalg.solve_triangular(a, b, upper=True)),
            *(linalg.matrix_power(a, -3), linalg.matrix_exp(a), *linalg.qr(a), *linalg.lu(a)),
            *(linalg.cholesky(a @ a.mH, upper=True), lower.mH.cholesky_inverse(upper=True)),
            *(linalg.lu_solve(*factors, b.mT, left=False, adjoint=True), a.logdet()),
        ]

    others = [(matrices(3, 7, 7, dtype=dtype), matrices(3, 7, 2, dtype=dtype))]
    check(
        solve,
        matrices(2, 5, 5, dtype=dtype),
        matrices(2, 5, 2, dtype=dtype),
        dynamic=[[0, 1, 2], [0, 1]],
        others=others,
        **CLOSE,
    )


@pytest.mark.parametrize("shape", [(2, 6, 3), (3, 6), (2, 0, 3)])
@BOTH_FIELDS
def test_rectangular_factorisations(shape, dtype):
    def factor(a):
        return (
            *linalg.lu(a),
            *linalg.qr(a, "complete"),
            *a.geqrf(),
            torch.ormqr(*a.geqrf(), a, transpose=True),
            torch.ormqr(*a.geqrf(), a.mT, left=False),
            linalg.pinv(a),
            linalg.svdvals(a),
        )

    check(factor, matrices(*shape, dtype=dtype), **CLOSE)


@BOTH_FIELDS
def test_condition_numbers_and_transposed_triangles(dtype):
    def solve(a, b):
        return b.triangular_solve(a, transpose=True)[0], linalg.cond(a), linalg.cond(a, 1)

    check(solve, matrices(2, 5, 5, dtype=dtype), matrices(2, 5, 2, dtype=dtype), **CLOSE)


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


def test_complex_singular_and_hermitian_vectors():
    def products(a):
        u, s, vh = linalg.svd(a, full_matrices=False)
        values, vectors = linalg.eigh(a[..., :3], UPLO="U")
        rebuilt = vectors * values[:, None] @ vectors.mH
        return s, u * s[:, None] @ vh, u.mH @ u, vh @ vh.mH, values, rebuilt, linalg.matrix_rank(a)

    check(products, matrices(2, 3, 5, dtype=torch.complex64))


def hard_eigenproblems(size):
    one, scales = torch.eye(size).double(), 100 ** torch.arange(size).double()
    dense, order = matrices(size, size), torch.randperm(size)
    jordan = one + one.roll(1, 0).tril()
    return torch.stack(
        [
            *(dense, dense + dense.T, dense - dense.T, dense.tril(), dense * 1e-200, dense * 0),
            *(one, one.roll(1, 0), one.flip(0), jordan, jordan.T - one, jordan[order][:, order]),
            *(dense * scales / scales[:, None], dense[:, :1] @ dense[:1], torch.ones_like(one)),
        ]
    )


@BOTH_FIELDS
def test_general_eigenproblems_whatever_their_order_and_phases(dtype):
    example = matrices(2, 5, 5, dtype=dtype)
    save(lambda a: (*linalg.eig(a), linalg.eigvals(a)), example, dynamic=[[0, 1, 2]])
    convert()
    for size in 1, 2, 3, 4, 9, 14:
        a = torch.cat([hard_eigenproblems(size), matrices(9, size, size, dtype=dtype)])
        values, vectors, alone = run_complex(a)
        assert torch.equal(values, alone)
        scale = linalg.eigvals(a).abs().amax(-1, True).clamp_min(1e-200)
        gaps = (values[:, None] - linalg.eigvals(a)[..., None]).abs()
        assert (gaps.amin(1) <= 1e-10 * scale).all() and (gaps.amin(2) <= 1e-10 * scale).all()
        errors = a.to(vectors) @ vectors - vectors * values[:, None]
        assert (errors.abs() <= 1e-12 * a.abs().amax((1, 2), True)).all()
        torch.testing.assert_close(vectors.norm(dim=1), torch.ones(values.shape).double())


def test_eigenvalues_of_a_real_matrix_are_real_or_exact_pairs():
    a = torch.randn(20, 6, 6)
    save(lambda a: tuple(linalg.eig(a)), a)
    convert()
    values, vectors = run_complex(a)
    is_real, is_first = values.imag == 0, values.imag > 0
    assert torch.equal(is_real.sum(1), (linalg.eigvals(a).imag == 0).sum(1))
    assert not vectors.mT[is_real].imag.any()
    assert torch.equal(values[is_first].conj(), values[is_first.roll(1, 1)])
    assert torch.equal(vectors.mT[is_first].conj(), vectors.mT[is_first.roll(1, 1)])


class LeastSquares(torch.nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.options = options

    def forward(self, a, b):
        return tuple(linalg.lstsq(a, b, **self.options))


@BOTH_FIELDS
@pytest.mark.parametrize("driver", [None, "gels", "gelsd", "GELSS"])
def test_least_squares(driver, dtype):
    model = LeastSquares(driver=driver).eval()
    for left, right in ((6, 3), (6,)), ((2, 6, 3), (2, 6, 2)), ((2, 3, 5), (2, 3)):
        a, b = matrices(*left, dtype=dtype), matrices(*right, dtype=dtype)
        opweave.export(model, (a, b), "m.onnx")
        assert_matches(model, a, b, **CLOSE)


def test_least_squares_of_any_shape_and_rank():
    model = LeastSquares(driver="gelsd", rcond=1e-3).eval()
    shapes = {0: "rows", 1: "columns"}, {0: "rows"}
    opweave.export(model, (matrices(6, 3), matrices(6, 2)), "m.onnx", dynamic_shapes=shapes)
    nearly_deficient = matrices(7, 2) @ matrices(2, 4) + matrices(7, 4) * 1e-6
    for a in matrices(9, 4), matrices(2, 5), matrices(3, 3), nearly_deficient:
        assert_matches(model, a, matrices(len(a), 2), **CLOSE)


def test_an_estimated_rank_is_refused():
    with pytest.raises(opweave.ConversionError, match="driver='gelsd'"):
        opweave.export(LeastSquares(rcond=0.1).eval(), (matrices(6, 3), matrices(6, 2)))


def stops(*args):
    with pytest.raises(Exception, match="check that"):
        run(*args)


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
def test_sizes_tell_vectors_from_a_matrix():
    solve = linalg.solve

    def system(count, rows):
        return matrices(count, 3, 3) + 4 * torch.eye(3), matrices(rows, 3)

    check_directly(solve, *system(2, 2), dynamic=[[0], [0]], others=[system(3, 3)], **CLOSE)
    stops(*system(2, 3))
    check_directly(solve, *system(2, 3), dynamic=[[0], []], others=[system(4, 3)], **CLOSE)
    stops(*system(3, 3))


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
@pytest.mark.parametrize(("rows", "other", "unlike"), [(5, 7, 3), (3, 2, 5)])
def test_a_batch_has_residuals_only_if_it_is_tall(rows, other, unlike):
    def system(count):
        return matrices(2, count, 3), matrices(2, count, 2)

    model = LeastSquares(driver="gelsd")
    check_directly(model, *system(rows), dynamic=[[1, 2], [1]], others=[system(other)], **CLOSE)
    stops(*system(unlike))


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
def test_unused_residuals_need_no_full_rank():
    def solution(a, b):
        return linalg.lstsq(a, b, driver="gelsd").solution

    b = matrices(2, 5, 2)
    check_directly(
        solution, matrices(2, 5, 3), b, others=[(torch.ones(2, 5, 3).double(), b)], **CLOSE
    )


@pytest.mark.not_on_old_torch("has no such norm")
def test_the_norm_of_an_empty_matrix_is_zero():
    def norms(a):
        return [linalg.matrix_norm(a, order) for order in (1, 2, torch.inf, "nuc", "fro")]

    others = [(torch.ones(shape).double(),) for shape in ((0, 0), (0, 3), (3, 0))]
    check_directly(norms, matrices(3, 4), dynamic=[[0, 1]], others=others, **CLOSE)
