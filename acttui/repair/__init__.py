"""Finds a cure for a run by racing the remedies."""
