"""The shipped scenarios and lessons."""
