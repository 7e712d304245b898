"""The user's own PyTorch program as a subject: all that happens outside its process."""
