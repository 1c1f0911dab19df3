"""Runs a module's forward on stand-ins for its tensors, and records what it does."""
