"""Measurements and diagnosis. Takes arrays, and knows nothing of the network's class."""
