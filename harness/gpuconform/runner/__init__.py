"""The supervisor: discovery, plan, processes, confirmation and blame."""
