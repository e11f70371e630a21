"""Where a worker departs from plain pytest and its plugins."""
