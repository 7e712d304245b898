"""The maths: activations, initializers, heads, optimizers and backpropagation. No I/O."""
