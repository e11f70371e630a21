"""AMD's HIP, through hip-python and HIPRTC."""
