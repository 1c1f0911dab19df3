"""Rewrites a function so that each of its statements can be run, and run again, by itself."""
