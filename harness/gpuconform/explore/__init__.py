"""Random valid sequences of calls, played against a numpy model, shrunk and grouped by cause."""
