"""What every WebGPU backend shares. Nothing here imports a binding."""
