"""Randomness that depends only on what it is for, never on what was drawn before."""

import numpy as np

BATCH_STREAM, INIT_STREAM, REVIVE_STREAM, DROPOUT_STREAM = range(4)


def random_stream(seed: int, stream: int, *place: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *place)))
