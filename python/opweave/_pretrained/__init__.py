"""From the name or the folder of a Hugging Face model to a folder of ONNX files."""
