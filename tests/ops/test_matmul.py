import torch
from kit import attributes, check, op_types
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
