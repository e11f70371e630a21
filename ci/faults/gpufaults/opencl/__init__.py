"""Faults of an OpenCL driver: a module for each suite that should catch them."""
