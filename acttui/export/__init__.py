"""Ways to take results out: weights, a PyTorch script, metrics and figures."""
