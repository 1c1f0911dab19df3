import torch
from kit import check
from torch.nn import functional as F


def test_unfold_and_fold_at_dynamic_sizes():
    def there_and_back(x):
        window = {"kernel_size": (2, 3), "dilation": (2, 1), "padding": (1, 2), "stride": (1, 2)}
        patches = F.unfold(x, **window)
        return patches, F.fold(patches, x.shape[2:], **window), F.unfold(x[0], 2)

    others = [[torch.randn(3, 3, 9, 6)]]
    check(there_and_back, torch.randn(2, 3, 6, 7), dynamic=[[0, 2, 3]], others=others)


def test_fold_without_a_batch():
    check(lambda x: F.fold(x, (4, 5), 2), torch.randn(8, 12), opsets=(13, None))
