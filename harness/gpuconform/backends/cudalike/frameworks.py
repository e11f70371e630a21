"""Where the array libraries first reach a device. Their CUDA and ROCm builds use the same names."""

FRAMEWORK_GATEWAYS = {
    "torch._C": ("_cuda_init",),
    "cupy": ("arange", "array", "asarray", "empty", "full", "ones", "zeros"),
}
