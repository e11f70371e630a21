"""Faults of the native library beneath wgpu-py: a module for each suite that should catch them."""
