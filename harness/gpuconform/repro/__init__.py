"""The supervisor's side of `repro`: from a result to a script, a command or a bug report."""
