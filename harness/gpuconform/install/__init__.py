"""Software drivers, installed without root."""
