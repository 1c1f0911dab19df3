import pytest
import torch
from kit import check, op_types
from torch import nn
from torchvision import ops


def boxes(count):
    corner = torch.rand(count, 2) * 24 - 3
    return torch.cat([corner, corner + torch.rand(count, 2) * 16], 1)


def regions(count):
    return torch.cat([torch.randint(2, (count, 1)), boxes(count)], 1)


def test_nms_with_ties_inverted_boxes_and_none():
    def sample(count):
        found = boxes(count)
        found[::5] = found[::5].roll(2, 1)
        return found, torch.randint(-4, 4, (count,)).float()

    others = [sample(200), sample(0)]
    check(lambda b, s: ops.nms(b, s, 0.2), *sample(30), dynamic=[[0], [0]], others=others)


def test_region_pooling():
    def pool(x, rois):
        return (
            ops.roi_align(x, rois, (2, 3), 0.5),
            ops.roi_align(x, rois, 3, 0.5, 2, aligned=True),
            ops.roi_pool(x, rois, (2, 3), 0.5),
            ops.ps_roi_align(x, rois, (2, 3), 0.5),
            ops.ps_roi_pool(x, rois, (2, 3), 0.5),
        )

    others = [(torch.randn(2, 12, 9, 16), regions(40))]
    check(pool, torch.randn(2, 12, 11, 13), regions(5), dynamic=[[2, 3], [0]], others=others)


def spoilt(*shape):
    x = torch.randn(shape)
    for number in (torch.nan, torch.inf, -torch.inf):
        x[torch.rand(shape) < 0.01] = number
    return x


def test_nan_and_infinity_stay_in_their_regions():
    def pool(x, rois):
        kinds = ops.roi_align, ops.roi_pool, ops.ps_roi_align, ops.ps_roi_pool
        return [kind(x, rois, (2, 3), 0.5) for kind in kinds]

    x = spoilt(2, 12, 11, 13)
    x[0, :6, 0, 0], x[1, 6:, 0, 0] = torch.nan, torch.inf
    check(pool, x, regions(60))


def test_nms_takes_nan_first():
    scores, found = spoilt(300), boxes(300)
    scores[::40], found[5::50, 1], found[7::50, 2] = torch.nan, torch.nan, torch.nan
    check(lambda b, s: ops.nms(b, s, 0.2), found, scores)


def test_deformable_convolution_of_nan_and_infinity():
    def convolve(x, offset, weight):
        return [ops.deform_conv2d(x, each, weight, padding=1) for each in (offset, offset.round())]

    args = spoilt(2, 1, 11, 13), torch.randn(2, 18, 11, 13), torch.randn(1, 1, 3, 3)
    check(convolve, *args, opsets=(13, None))


@pytest.mark.parametrize("masked", [False, True])
def test_deformable_convolution(masked):
    def convolve(x, offset, weight, bias, mask):
        extra = {"mask": mask, "bias": bias} if masked else {}
        return ops.deform_conv2d(
            x, offset, weight, stride=(2, 1), padding=(1, 0), dilation=(1, 2), **extra
        )

    shapes = [(2, 4, 7, 8), (2, 24, 4, 6), (6, 2, 3, 2), (6,), (2, 12, 4, 6)]
    proto = check(convolve, *map(torch.randn, shapes), opsets=(13, 17, None), atol=1e-4)
    assert op_types(proto) == ["DeformConv"]
    check(convolve, *map(torch.randn, shapes), opsets=[17], flags=["--assume-finite"], atol=1e-4)


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.features, self.predict = nn.Conv2d(3, 4, 3, 2, 1), nn.Linear(36, 5)

    def forward(self, image, proposals):
        pooled = ops.roi_align(self.features(image), [proposals], 3, 0.5, 2, aligned=True)
        predicted = self.predict(pooled.flatten(1))
        found = ops.clip_boxes_to_image(proposals + predicted[:, :4], image.shape[2:])
        scores = predicted[:, 4].sigmoid()
        kept = ops.nms(found, scores, 0.3)
        return found[kept], scores[kept]


def test_a_detection_head():
    others = [(torch.randn(1, 3, 32, 32), boxes(60))]
    check(Head(), torch.randn(1, 3, 32, 32), boxes(20), dynamic=[[], [0]], others=others)
