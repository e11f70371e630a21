"""Driver faults that can be planted beneath pyopencl and wgpu-py. See docs/faults.md."""
