"""Quantised and sparse tensors, which the tape holds as the plain tensors that encode them."""
