"""The runtimes that can judge a model. Each opens it as functions from inputs to outputs."""

import re
import sys

import numpy as np
import onnx.reference
import onnxruntime

# How each says that it lacks an op, or a dtype of one.
LACKS_KERNEL = re.compile(
    "NOT_IMPLEMENTED|No conversion rule found|Unsupported operation of type"
    "|input_et == element::f32|RuntimeImplementationError|NotImplementedError"
)


def open_onnxruntime(path, names):
    """Users leave the optimiser on, and it rewrites the graph; other runtimes run it as written."""
    onnxruntime.set_default_logger_severity(4)
    levels = onnxruntime.GraphOptimizationLevel
    for label, level in (("as written", "ORT_DISABLE_ALL"), ("optimised", "ORT_ENABLE_ALL")):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = getattr(levels, level)
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        yield label, lambda args, s=session: s.run(None, dict(zip(names, args, strict=True)))


def import_openvino():
    sys.modules.setdefault("openvino.tools.ovc", None)  # importing it sends telemetry
    import openvino

    return openvino


def open_openvino(path, names):
    core = import_openvino().Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = core.compile_model(core.read_model(path), "CPU", settings)

    def run(args):
        # It drops some of the inputs that nothing reads.
        kept = {name for port in model.inputs for name in port.get_names()}
        feed = {name: arg for name, arg in zip(names, args, strict=True) if name in kept}
        return list(model(feed).to_tuple())

    yield "OpenVINO", run


def open_reference(path, names):
    evaluator = onnx.reference.ReferenceEvaluator(path)

    def run(args):
        with np.errstate(all="ignore"):
            return evaluator.run(None, dict(zip(names, args, strict=True)))

    yield "reference", run


RUNTIMES = {"onnxruntime": open_onnxruntime, "openvino": open_openvino, "reference": open_reference}
