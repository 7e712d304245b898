"""Logits that the user has typed, and their softmax step by step."""

import numpy as np

from acttui.draw.canvas import BOLD, Area
from acttui.draw.marks import meter
from acttui.protocol.probes import Softmax
from acttui.text import number
from acttui.ui.context import Context


def draw_softmax(area: Area, context: Context) -> None:
    palette, logits = area.palette, np.array(context.chosen.logits)
    chances = context.ask(Softmax(context.chosen.logits))
    if chances is None:
        return
    inside = area.box(
        "Your logits",
        ("p = exp(logit) / Σ exp(logits)", palette.dim),
        footer=[("`v` type others  `esc` the network's own", palette.dim)],
    )
    # Taking the largest off every logit changes no probability, and keeps exp in range.
    shift = logits.max() if np.abs(logits).max() > 30 else 0
    powers = np.exp(logits - shift)
    heads = ("logit", "exp(logit − max)" if shift else "exp(logit)", "probability")
    rows = [
        (number(logit, 4), number(power, 4), f"{chance:.4f}")
        for logit, power, chance in zip(logits, powers, chances, strict=True)
    ]
    lines = [heads, *rows, ("sum", number(powers.sum(), 4), "1.0000")]
    pitch = 2 if 2 * len(lines) <= inside.height + 1 else 1
    inside = inside.centred(inside.width, pitch * len(lines) - pitch + 1)
    for place, cells in enumerate(lines):
        line, is_a_class = inside.part(0, place * pitch, height=1), 0 < place <= len(rows)
        for end, cell in zip((10, 28, 41), cells, strict=True):
            line.right(end, 0, cell, *((None, BOLD) if is_a_class else (palette.dim, 0)))
        if is_a_class:
            meter(line.part(43, 0, line.width - 44), round(chances[place - 1], 4), palette.primary)
