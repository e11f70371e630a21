"""OpenCL, through pyopencl and its ICD loader."""
