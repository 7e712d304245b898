"""A run is its settings plus a list of changes, each stamped with a step."""
