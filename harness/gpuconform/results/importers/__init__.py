"""Readers for the results of other harnesses."""
