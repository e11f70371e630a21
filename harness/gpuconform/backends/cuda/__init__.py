"""NVIDIA's CUDA driver API, through cuda-bindings and NVRTC."""
