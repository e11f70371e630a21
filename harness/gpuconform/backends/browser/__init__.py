"""WebGPU in a real Chromium, which Playwright starts."""
