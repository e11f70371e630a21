"""Finds the version of a driver, or of wgpu, at which a case's result changes."""
