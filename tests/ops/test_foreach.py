import torch
from kit import OLD_TORCH, check


def test_foreach():
    def each(x, y):
        tensors, others = [x, y], [x + 1, y * 2]
        changed = [x * 1, y * 1] if OLD_TORCH else torch._foreach_clone(tensors)
        torch._foreach_mul_(changed, others)
        torch._foreach_add_(changed, 2)
        torch._foreach_copy_(changed[:1], others[:1])
        return (
            changed,
            torch._foreach_sin(tensors),
            torch._foreach_add(tensors, others, alpha=2),
            torch._foreach_div(tensors, [2.0, 4.0]),
            torch._foreach_mul(tensors, y[0]),
            torch._foreach_addcmul(tensors, others, others, 3),
            torch._foreach_addcdiv(tensors, others, others, [2, 3]),
            torch._foreach_maximum(tensors, 0.5),
            torch._foreach_minimum(tensors, others),
            torch._foreach_lerp(tensors, others, 0.25),
            torch._foreach_pow(2, tensors),
            torch._foreach_norm(tensors, 1),
            torch._foreach_max(tensors),
        )

    check(each, torch.rand(2, 3), torch.rand(4))
