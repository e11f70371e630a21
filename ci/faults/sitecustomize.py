"""Plants the fault that GPU_FAULT names, in any Python that has this folder on PYTHONPATH."""

import os

if os.environ.get("GPU_FAULT"):
    from gpufaults.planting import plant

    plant(os.environ["GPU_FAULT"])
