"""Uses an installed opweave as a new user would. The argument says whether its native module is
loaded "before" or "after" torch, onnx and onnxruntime."""

import importlib.machinery
import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

if sys.argv[1] == "before":
    # The package itself imports torch, so only this puts its libraries first.
    folders = importlib.util.find_spec("opweave").submodule_search_locations
    spec = importlib.machinery.PathFinder.find_spec("opweave._core", folders)
    sys.modules["opweave._core"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["opweave._core"])
    importlib.import_module("opweave")

onnx, onnxruntime, torch, opweave = map(
    importlib.import_module, ["onnx", "onnxruntime", "torch", "opweave"]
)

model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.GELU())
args = (torch.randn(2, 3, 8, 8),)
program = opweave.export(model.eval(), args, "a.onnx", dynamic_shapes=({0: "batch"},), verify=True)
onnx.checker.check_model("a.onnx", full_check=True)
try:
    opweave.export(model, args, plugins=["no_such_plugin"])
    sys.exit("a missing plugin was not reported")
except opweave.UsageError:
    pass

matrix = torch.randn(3, 3)
arcsine = type("Arcsine", (torch.nn.Module,), {"forward": lambda _, x: (x + 1j).asin()})
opweave.export(arcsine().eval(), (matrix,), "c.onnx", fallback="aten")
assert "ATen" in [node.op_type for node in onnx.load("c.onnx").graph.node]
options = onnxruntime.SessionOptions()
options.register_custom_ops_library(str(opweave.runtime_library()))
(values,) = onnxruntime.InferenceSession("c.onnx", options).run(None, {"x": matrix.numpy()})
torch.testing.assert_close(torch.from_numpy(values), torch.view_as_real(arcsine()(matrix)))

torch.export.save(program.exported_program, "b.pt2")
command = Path(shutil.which("opweave"))
assert command.read_bytes().startswith(b"\x7fELF"), "the command is not the native one"
subprocess.run([command, "convert", "b.pt2", "--opset", "13"], check=True, capture_output=True)
opweave.verify("b.onnx", "b.pt2")

prefix = command.parent.parent
assert Path(opweave.__file__).is_relative_to(prefix)
assert (Path(opweave.__file__).parent / "py.typed").exists()
assert (prefix / "share/cmake/opweave/opweave-config.cmake").exists()
files = importlib.metadata.files("opweave")
licensed = {file.parts[2] for file in files if file.parts[1:2] == ("licenses",)}
assert {"NOTICE", "libabseil", "libonnx", "libprotobuf", "libstdcxx", "nanobind"} <= licensed
loaded = Path("/proc/self/maps").read_text()
assert "libopweave_onnx" in loaded and "/toolchain/" not in loaded
if shutil.which("cmake") and shutil.which("c++") and sys.argv[1] == "after":
    for words in (
        [command, "plugin", "new", "acme"],
        ["cmake", "-S", "acme", "-B", "build"],
        ["cmake", "--build", "build"],
        ["cmake", "--install", "build", "--prefix", "staged"],
        [command, "plugin", "check", "staged/share/opweave/plugins/acme"],
    ):
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
print(f"opweave {opweave.__version__} works, loaded {sys.argv[1]} torch {torch.__version__}")
