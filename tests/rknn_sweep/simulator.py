"""Runs in the toolkit's own environment. For each folder named on a line of its input, it compiles
model.onnx and simulates it on inputs.npz, into outputs.npz and log.txt, and then prints a line."""

import multiprocessing
import os
import resource
import sys

import numpy as np
from rknn.api import RKNN

CPU_SECONDS = 40


def simulate(folder):
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    os.chdir(folder)
    log = os.open("log.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    inputs = list(np.load("inputs.npz").values())
    toolkit = RKNN()
    toolkit.config(target_platform="rk3588")
    if toolkit.load_onnx("model.onnx") or toolkit.build(do_quantization=False):
        return
    toolkit.init_runtime()
    np.savez("outputs.npz", *toolkit.inference(inputs, data_format=["nchw"] * len(inputs)))


for line in sys.stdin:
    # The compiler may crash, or never end.
    child = multiprocessing.get_context("fork").Process(target=simulate, args=(line.strip("\n"),))
    child.start()
    child.join()
    print("done", flush=True)
