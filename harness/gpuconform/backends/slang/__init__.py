"""SlangPy, on Vulkan, D3D12, Metal, CUDA and the CPU."""
