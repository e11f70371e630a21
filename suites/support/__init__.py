"""Helpers that the built-in suites share."""
