"""What nothing translates becomes an ATen node."""

import onnx
import torch
from acme_ops import SWISH, X, halve, swish
from kit import attributes, convert, dims, op_types, refusal, save, write_plugin

FALLBACK = "--fallback", "aten"


def test_an_unknown_op_is_typed_and_listed():
    save(lambda x: halve(x).relu(), X, dynamic=[[0]])
    said = refusal(*FALLBACK, "--name-axis", "0:0=rows", status=0)
    assert (
        "fell back to ATen: acme::halve" in said and "signature of acme::halve is unknown" in said
    )
    model = onnx.load("m.onnx")
    assert (model.graph.node[0].domain, op_types(model)) == ("org.pytorch.aten", ["ATen", "Relu"])
    assert attributes(model.graph.node[0]) == {"operator": b"acme::halve", "overload_name": b""}
    assert [dims(value) for value in model.graph.value_info] == [["rows", 4]]


def test_a_declined_op_gets_its_defaults():
    save(swish, X)
    model = convert(
        *FALLBACK, "--plugin", write_plugin(SWISH + "ops: [{op: acme::swish, formula: 't(x)'}]")
    )
    (beta,) = map(onnx.numpy_helper.to_array, model.graph.initializer)
    assert op_types(model) == ["ATen"] and beta.dtype == "float64" and beta == 1.5


def test_arguments_of_every_kind():
    @torch.library.custom_op("acme::mixed", mutates_args=())
    def mixed(
        xs: list[torch.Tensor],
        gap: torch.Tensor | None,
        dims: list[int],
        flag: bool,
        mode: str,
        n: int,
    ) -> list[torch.Tensor]:
        return [x.clone() for x in xs]

    mixed.register_fake(lambda xs, *_: [torch.empty_like(x) for x in xs])
    save(lambda x: mixed([x, x[0]], None, [1, 2], True, "near", 3), X)
    model = convert(*FALLBACK)
    node = model.graph.node[-1]
    constants = {t.name: onnx.numpy_helper.to_array(t).tolist() for t in model.graph.initializer}
    assert attributes(node)["arguments"] == b"xs[],xs[],gap=None,dims,flag,mode,n"
    assert [constants[name] for name in node.input[2:]] == [[1, 2], True, "near", 3]
    assert [dims(value) for value in model.graph.output] == [[3, 4], [4]]


def test_complex_results_of_an_aten_op():
    save(lambda x: torch.linalg.ldl_factor(x[:, :3] * 1j)[0].abs(), X)
    model = convert(*FALLBACK)
    (node,) = (node for node in model.graph.node if node.op_type == "ATen")
    shapes = {value.name: dims(value) for value in model.graph.value_info}
    assert attributes(node)["operator"] == b"linalg_ldl_factor"
    assert [shapes[name] for name in node.output] == [[3, 3, 2], [3]]
