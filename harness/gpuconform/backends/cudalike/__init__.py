"""What CUDA and HIP share. HIP follows CUDA's driver API, mostly under other names."""
