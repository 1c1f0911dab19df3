"""Runs the core on a captured model, and holds the result."""
