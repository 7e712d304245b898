"""Branches of a run, and moving about in them."""
