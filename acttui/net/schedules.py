"""What the rate is multiplied by at each update."""

import math
from collections.abc import Callable

SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
    "linear": lambda done: 1 - done,
}


def rate_factor(update: int, schedule: str, steps: int, warmup: int) -> float:
    """`update` counts from 0. Past `steps`, a schedule stays where it ended."""
    warmth = min(1.0, (update + 1) / warmup) if warmup else 1.0
    return warmth * SCHEDULES[schedule](min(update / steps, 1) if steps else 1)
