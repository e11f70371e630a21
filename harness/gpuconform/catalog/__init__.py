"""Reads the project's data: driver stacks, known issues, rules and installed drivers."""
