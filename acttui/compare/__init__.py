"""Variants of a scenario, raced on many seeds."""
