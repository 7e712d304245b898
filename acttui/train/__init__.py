"""Training a network under a scenario, and measuring it."""
