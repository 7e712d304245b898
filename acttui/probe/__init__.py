"""The part of acttui that runs inside the user's PyTorch program.

It needs only torch and the standard library of Python 3.10, and its imports are relative, so that
it can be loaded by path where acttui is not installed. It stores nothing on the model and draws
nothing from the program's random streams.
"""
