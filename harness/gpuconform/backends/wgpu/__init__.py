"""wgpu, through wgpu-py, on Vulkan, GL, Metal and D3D12."""
