import pytest
import torch
from kit import OLD_TORCH, check, check_on_any_torch, convert, run, save, write_plugin
from torch.nn import functional as F

REDUCTIONS = ["none", "mean", "sum"]


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_losses(reduction):
    def losses(x, y, classes):
        r = {"reduction": reduction}
        p, signs, weight = y.sigmoid(), y.sign(), torch.tensor([0.5, 1, 2, 3])
        plain = F.l1_loss, F.mse_loss, F.smooth_l1_loss, F.huber_loss, F.soft_margin_loss
        return [
            *(loss(x, y, **r) for loss in plain),
            F.binary_cross_entropy(p.round(), x.sigmoid(), None if OLD_TORCH else weight, **r),
            F.binary_cross_entropy_with_logits(x * 50, p, pos_weight=weight, **r),
            F.kl_div(x, y.relu(), log_target=True, **r),
            F.poisson_nll_loss(x, p * 3, full=True, **r),
            F.hinge_embedding_loss(x, signs, **r),
            F.margin_ranking_loss(x, p, signs, 0.2, **r),
            F.cosine_embedding_loss(x, y, signs[:, 0], **r),
            F.triplet_margin_loss(x, y, p, swap=True, **r),
            F.nll_loss(x, classes, weight, ignore_index=1, **r),
            F.cross_entropy(x, classes, weight, ignore_index=2, label_smoothing=0.1, **r),
            F.cross_entropy(x, p, weight, label_smoothing=0.1, **r),
            F.multi_margin_loss(x, classes, 2, weight=weight, **r),
            F.multilabel_margin_loss(x, (p * 5).long() - 1, **r),
        ]

    def sample(count):
        return torch.randn(count, 4), torch.randn(count, 4), torch.arange(count) % 4

    check_on_any_torch(losses, *sample(3), dynamic=[[0]] * 3, others=[sample(6)])


@torch.library.custom_op("loss_test::stand_in", mutates_args=())
def stand_in(a: torch.Tensor, b: torch.Tensor, shape: list[int]) -> torch.Tensor:
    return a.new_zeros(shape)


stand_in.register_fake(lambda a, b, shape: a.new_zeros(shape))


def check_formula(formula, expected, a, b):
    """For ops that TorchScript records and torch.export cannot."""
    plugin = write_plugin(f"""
        signatures: ["{torch.ops.loss_test.stand_in.default._schema}"]
        ops: [{{op: loss_test::stand_in, formula: "{formula}"}}]
    """)
    save(lambda a, b: stand_in(a, b, list(expected.shape)), a, b)
    convert("--plugin", plugin)
    torch.testing.assert_close(run(a, b), [expected])


def test_ctc():
    def ctc(scores, targets, reduction):
        return torch.ctc_loss(scores, targets, [7, 5, 2], [3, 0, 3], 0, reduction, reduction > 0)

    scores = torch.randn(7, 3, 4).log_softmax(2)
    padded = torch.tensor([[1, 1, 2], [3, 2, 1], [2, 3, 1]])
    for targets, reduction in [(padded, 0), (padded[::2].flatten(), 1)]:
        formula = f"ctc_loss(a, b, [7, 5, 2], [3, 0, 3], 0, {reduction}, {reduction > 0})"
        check_formula(formula, ctc(scores, targets, reduction), scores, targets)


def test_covariance():
    x, weights = torch.randn(3, 6), torch.rand(6)
    check_formula("cov(a, aweights=b)", x.cov(aweights=weights), x, weights)
    check_formula("corrcoef(a)", x.corrcoef(), x, weights)


@pytest.mark.parametrize("dynamic", [None, [[0], [0]]])
def test_distances(dynamic):
    def distances(x, y):
        return [
            *(torch.cdist(x, y, p) for p in (0, 1, 2, 3, torch.inf)),
            *(torch.cdist(x, x), F.pdist(x), F.pairwise_distance(x, y[0]), x.dist(y[0])),
            F.cosine_similarity(x, y[:1] * 0),
        ]

    others = [(torch.randn(6, 3), torch.randn(30, 3))] if dynamic else []
    # PyTorch guards on the size at which cdist changes its method; the translation has both.
    example = torch.randn(4, 3), torch.randn(5, 3)
    check(distances, *example, dynamic=dynamic, others=others, flags=["--no-checks"])


def test_soft_margin_overflows_in_float16():
    x = torch.tensor([-12, -11, 3], dtype=torch.float16)
    check(lambda x: F.soft_margin_loss(x, x / x, reduction="none"), x, rtol=2e-3)
