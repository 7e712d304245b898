"""Round limits for axes and histograms."""

import math


def round_up(value: float, steps: tuple[float, ...] = (1, 2, 5)) -> float:
    """The next round number, such as 0.2 or 50. Zero stays zero."""
    if not value > 1e-300:
        return 0.0
    power = 10.0 ** math.floor(math.log10(min(value, 1e300)))
    return next((step * power for step in steps if step * power >= value * (1 - 1e-6)), 10 * power)


def round_range(low: float, high: float) -> tuple[float, float]:
    """Round limits that hold zero and both values, so that axes seldom move."""
    below, above = (round_up(side, (1, 2, 3, 5)) for side in (-low, high))
    if not below and not above:
        return 0.0, 1.0
    least = round_up(max(below, above) / 20)
    return -(below and max(below, least)), above and max(above, least)
