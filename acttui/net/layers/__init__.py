"""The kinds of layer. Each owns its parameters, its two passes and its line of PyTorch."""
