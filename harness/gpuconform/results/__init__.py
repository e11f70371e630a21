"""Journals, verdicts, and what is computed from them."""
