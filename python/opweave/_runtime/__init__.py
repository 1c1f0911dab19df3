"""Runs ONNX models on torch tensors."""
