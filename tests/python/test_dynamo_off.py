"""Calls that were written for the TorchScript exporter."""

import opweave
import pytest
import torch
from kit import Fn, attributes, dims, op_types
from torch import nn
from torch.nn.utils import rnn
from torchvision.models import detection

X = torch.linspace(-3, 3, 12).reshape(3, 4)


def export(model, *args, axes=None, **options):
    model = model if isinstance(model, nn.Module) else Fn(model)
    axes = {"x": {0: "rows"}} if axes is None else axes
    names = list(axes)
    return opweave.export(
        model, args or X, dynamo=False, input_names=names, dynamic_axes=axes, **options
    )


@pytest.mark.filterwarnings("error::opweave.ExportWarning")
def test_axis_names_reach_every_value():
    def forward(x):
        rows, width = x.shape
        y = x.view(rows * 2, width // 2).relu_()
        return y.reshape(-1, width).t()[:, : rows + 1] / rows, torch.zeros(rows, 1)

    graph = export(lambda x: forward(x * 1), verify=True).model_proto.graph
    assert [dims(each) for each in graph.output] == [[4, "rows"], ["rows", 1]]
    assert {size for each in graph.value_info for size in dims(each)} <= {1, 2, 4, "rows", "2*rows"}


def test_the_model_and_the_example_are_left_as_they_were():
    model, x = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(4)), X.clone()
    with pytest.warns(opweave.ExportWarning, match="running_mean"):
        export(model, x, training=torch.onnx.TrainingMode.TRAINING)
    assert torch.equal(x, X)
    assert not model[1].running_mean.any()


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_packed_sequences(kind):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = kind(4, 3, 2, bidirectional=True)

        def forward(self, x, lengths):
            packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            outputs, state = self.layer(packed)
            return rnn.pad_packed_sequence(outputs, batch_first=True), state

    axes = {"x": {0: "batch", 1: "length"}, "lengths": {0: "batch"}}
    program = export(Net(), torch.randn(2, 5, 4), torch.tensor([3, 5]), axes=axes)
    opweave.verify(program, samples=[(torch.randn(3, 7, 4), torch.tensor([2, 6, 4]))])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_faster_r_cnn_detects_in_images_of_other_sizes():
    backbone = nn.Conv2d(3, 8, 8, stride=8)
    backbone.out_channels = 8
    sizes = {"min_size": 96, "max_size": 160, "rpn_post_nms_top_n_test": 20}
    anchors = detection.rpn.AnchorGenerator(sizes=((16, 32),), aspect_ratios=((0.5, 2.0),))
    detector = detection.FasterRCNN(backbone, 3, rpn_anchor_generator=anchors, **sizes).eval()
    images = torch.rand(3, 90, 120), torch.rand(3, 130, 70)

    program = export(detector, [images[0]], axes={"image": {1: "height", 2: "width"}})
    for image in images:
        (expected,) = detector([image])
        assert len(expected["boxes"]) > 0
        torch.testing.assert_close(program([image]), tuple(expected.values()), rtol=1e-4, atol=1e-4)


def test_a_registered_symbolic():
    def symbolic(g, x, alpha, *_):
        return g.op("com.acme::Elu", x, alpha_f=alpha).setType(x.type())

    torch.onnx.register_custom_op_symbolic("::elu", symbolic, 9)
    try:
        proto = export(nn.ELU(0.5), custom_opsets={"com.acme": 2}).model_proto
    finally:
        torch.onnx.unregister_custom_op_symbolic("::elu", 9)
    assert (op_types(proto), attributes(proto.graph.node[0])) == (["Elu"], {"alpha": 0.5})
    assert dims(proto.graph.output[0]) == ["rows", 4]


def test_a_module_that_was_made_of_an_exported_program():
    export(torch.export.export(nn.Linear(4, 2), (X,)).module(), axes={}, verify=True)
