"""Each output format, as a function of journals alone."""
