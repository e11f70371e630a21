"""A folder per API. Its spec.py loads no driver; its runtime.py opens one."""
