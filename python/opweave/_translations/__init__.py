"""Translations written in Python."""
