"""The child process: a probe, or a pytest session pinned to one adapter."""
