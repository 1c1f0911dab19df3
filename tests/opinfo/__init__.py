"""Scores opweave on PyTorch's own operator samples (OpInfo); see `./dev opinfo --help`."""
