"""Each adapter's part of a run: its cases, its workers, and their turns at the device."""
