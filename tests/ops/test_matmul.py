import torch
from kit import attributes, check, check_directly, op_types
from torch import nn
from torch.nn import functional as F


def test_linear_is_a_gemm_or_a_product_and_a_sum():
    proto = check(nn.Linear(4, 3), torch.randn(2, 4))
    assert op_types(proto) == ["Gemm"]
    assert attributes(proto.graph.node[0]) == {"transB": 1}
    assert op_types(check(nn.Linear(4, 3), torch.randn(2, 5, 4))) == ["MatMul", "Add"]


def products(a, b, v):
    m = a[0]
    return [
        *(a @ b, m @ v, v @ b, v @ v, torch.addmm(b.sum(0), m, b, beta=2, alpha=3)),
        *(torch.baddbmm(a @ a.mT, a, a.mT, beta=0), torch.addbmm(m @ m.T, a, a.mT, alpha=2)),
        *(torch.addmv(m @ v, m, v, beta=3), torch.addr(v, v, v), torch.kron(m, v), m.inner(a)),
        *(torch.tensordot(a, b, 1), F.linear(m, b.T, b.sum(0))),
    ]


def test_products_of_floats_integers_and_nothing():
    check(products, torch.randn(2, 3, 4), torch.randn(4, 5), torch.randn(4))
    check(products, *(torch.randint(-9, 9, shape) for shape in [(2, 3, 4), (4, 5), (4,)]))
    check(products, torch.randn(2, 3, 0), torch.randn(0, 5), torch.randn(0))


def test_einsum():
    def contract(a, b):
        return [
            *(torch.einsum(eq, a, b) for eq in ("bij,jk", "...j, jK -> K...")),
            *(torch.einsum(eq, a) for eq in ("bii->bi", "...ii", "bij->jbi", "...j->j", "cBa")),
            torch.einsum("bij,bjk->bik", a, a[:1, :1]),
            torch.einsum(",ij->ji", a.sum(), b),
            F.bilinear(a, a, (b @ b.T).expand(4, 3, 3), b[0]),
            torch.linalg.cross(a, a.mT),
        ]

    others = [(torch.randn(5, 3, 3), torch.randn(3, 4))]
    check(contract, torch.randn(2, 3, 3), torch.randn(3, 4), dynamic=[[0], []], others=others)


def test_a_rearranging_einsum_is_a_view():
    def write(x):
        y = x.clone()
        torch.einsum("ii->i", y).add_(1)
        torch.einsum("ij->i", y).add_(1)
        return y

    check(write, torch.randn(3, 3))


def test_a_sum_over_a_spread_product_never_holds_that():
    def model(a, b):
        return (
            (a[:, :, None] * b[:, None]).sum(-1),
            (a[..., None] * b.mT[:, None].double()).sum(2, keepdim=True),
            (a[:, :, None] * b[:, None]).sum((3, 0), keepdim=True),
        )

    def factors(batch, rows):
        return torch.randn(batch, rows, 5), torch.randn(batch, 9, 5)

    assert set(op_types(check(model, *factors(2, 8), opsets=(11, None)))) <= {
        *("Cast", "Einsum", "Squeeze", "Transpose", "Unsqueeze", "Reshape")
    }
    others = [factors(2, 1), factors(2, 0)]
    assert "Mul" not in op_types(check(model, *factors(2, 3), dynamic=[[1], []], others=others))


def test_other_sums_of_products_stay_as_they_are():
    def model(a, b):
        return (a * a).sum(-1), (a[:, None] * b).sum(0), (a[:3, None] * b).sum(2), (a * 2).sum(1)

    assert op_types(check(model, torch.randn(8, 5), torch.randn(9, 5))).count("ReduceSum") == 4


def test_the_factors_of_a_sum_may_broadcast_at_run_time():
    def model(a, b):
        return (a[:, :, None] * b[:, None]).sum(-1)

    a, b = torch.randn(2, 8, 5), torch.randn(2, 9, 5)
    others = [(a[:1], b), (a, b[..., :1])]
    proto = check_directly(model, a, b, dynamic=[[0, 2], [0, 2]], others=others)
    assert "ReduceSum" not in op_types(proto)
