"""torchvision's detectors, as they are written, at any size of image."""

import copy

import opweave
import pytest
import torch
from kit import assert_matches, open_sessions
from torch import nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.ops import MultiScaleRoIAlign

SIZES = {"min_size": 32, "max_size": 64, "image_mean": [0] * 3, "image_std": [1] * 3}


def backbone(out_channels=32):
    layers = nn.Sequential(nn.Conv2d(3, 32, 8, 8, bias=False), nn.ReLU())
    layers.out_channels = out_channels
    return layers


def two_stages(kind, **more):
    return kind(
        backbone(),
        rpn_anchor_generator=AnchorGenerator(((16, 32),), ((1.0,),)),
        rpn_post_nms_top_n_test=12,
        box_roi_pool=MultiScaleRoIAlign(["0"], 2, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(128, 16),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(16, 3),
        **SIZES,
        **more,
    )


DETECTORS = {
    "faster": lambda: two_stages(detection.FasterRCNN),
    "mask": lambda: two_stages(
        detection.MaskRCNN,
        mask_roi_pool=MultiScaleRoIAlign(["0"], 4, 2),
        mask_head=nn.Conv2d(32, 8, 1),
        mask_predictor=nn.Conv2d(8, 3, 1),
    ),
    "retina": lambda: detection.RetinaNet(
        backbone(), 3, anchor_generator=AnchorGenerator(((16, 32),), ((1.0,),)), **SIZES
    ),
    "ssd": lambda: detection.ssd.SSD(
        backbone([32]), DefaultBoxGenerator([[2]]), (32, 32), 3, [0] * 3, [1] * 3
    ),
}


def finds_nothing_in(model, blank):
    """Sets the lowest score just above the best in this image."""
    owner = getattr(model, "roi_heads", model)
    owner.score_thresh = 0.0
    with torch.no_grad():
        owner.score_thresh = copy.deepcopy(model)(blank)[0]["scores"].max().item() + 1e-3


@pytest.mark.parametrize("name", DETECTORS)
@pytest.mark.filterwarnings("error::opweave.ExportWarning")
def test_a_detector_matches_at_three_sizes(name):
    torch.manual_seed(0)
    model = DETECTORS[name]().eval()
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, a=1)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    images = [torch.rand(1, 3, 40, 50), torch.rand(1, 3, 70, 33), torch.zeros(1, 3, 20, 20)]
    finds_nothing_in(model, images[-1])
    counts = [len(copy.deepcopy(model)(image)[0]["scores"]) for image in images]
    assert counts[0] and counts[1] and not counts[2]
    opweave.export(model, images[0], "m.onnx", dynamic_shapes=({2: "h", 3: "w"},))
    sessions = open_sessions()
    for image in images:
        assert_matches(model, image, sessions=sessions, atol=1e-3)
