"""Judges the rknn target by compiling and simulating small models in RKNN-Toolkit2."""
