"""Compares ONNX models with eager PyTorch."""
