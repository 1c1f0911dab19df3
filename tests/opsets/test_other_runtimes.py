"""Forms that ONNX's reference evaluator and OpenVINO get right too. OpenVINO is optional."""

import importlib.util

import onnx
import pytest
import torch
from kit import attributes, check, convert, op_types, save, to_tensor
from opinfo.runtimes import RUNTIMES
from torch import randn
from torch.nn import functional as F
from torch.utils import _pytree as pytree

CASES = {
    "softplus": lambda x: (F.softplus(x * 200), F.softplus(x * 30, 5), F.logsigmoid(x * 200)),
    "circular": lambda x: F.pad(x, (1, 2, 2, 1), "circular"),
    "nan_tests": lambda x: ((x * 0.7).erf() + 1, x.exp().nan_to_num(), (x * 2).sign() * x),
    "fourier": lambda x: (torch.fft.rfft(x), torch.fft.ifft(x, dim=1), torch.fft.irfft(x, 7)),
    "spectrogram": lambda x: [
        torch.stft(x.flatten(1), n, 5, window=torch.hann_window(n), return_complex=True)
        for n in (12, 16)
    ],
    "empty": lambda x: (torch.ones(0, 5), x[:0] + 1),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", CASES)
def test_all_runtimes_agree_with_eager(name, runtime):
    if runtime == "openvino" and importlib.util.find_spec("openvino") is None:
        pytest.skip("OpenVINO is not installed")
    x = randn(2, 5, 8)
    save(CASES[name], x)
    names = [value.name for value in convert().graph.input]
    expected = [to_tensor(leaf) for leaf in pytree.tree_leaves(CASES[name](x))]
    for _, run in RUNTIMES[runtime]("m.onnx", names):
        got = [torch.tensor(result) for result in run([x.numpy()])]
        torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("opset", [17, 19, 21])
@pytest.mark.parametrize(("length", "is_node"), [(16, True), (2048, True), (400, False)])
def test_short_transforms_and_powers_of_two_stay_in_float32(length, is_node, opset):
    proto = check(lambda x: torch.fft.rfft(x, norm="ortho"), randn(3, length), opsets=[opset])
    casts = [attributes(node)["to"] for node in proto.graph.node if node.op_type == "Cast"]
    assert onnx.TensorProto.DOUBLE not in casts
    assert ("DFT" in op_types(proto)) == is_node
