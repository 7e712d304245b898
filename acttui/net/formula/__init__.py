"""Activations that are typed as formulas."""
