"""A race of cures: their curves, and how each has done."""

from functools import partial

import numpy as np

from acttui.draw.canvas import BOLD, Area, clipped
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import meter
from acttui.draw.palette import Palette
from acttui.protocol.frame import Attempt, Repair
from acttui.text import percent, r_squared
from acttui.ui.context import Context, extent_text, window
from acttui.ui.zoom import draw_panels

_SIGNS = {"works": "✓", "racing": "…", "unproven": "?", "not needed": "·", "stopped": "·"}
_WIDE = 150
_HIGHEST_SHOWN = 3


def draw_repair(area: Area, context: Context, repair: Repair) -> None:
    if area.width >= _WIDE:
        curves, table = area.cut_right(area.width // 2)
    else:
        curves, table = area.cut_bottom(min(len(repair.attempts) + 3, max(area.height // 2, 5)))
    draw_panels(
        area,
        context,
        loss=(curves, lambda part, _: _draw_curves(part, repair)),
        cures=(table, partial(_draw_table, repair=repair)),
    )


def _ink(palette: Palette, attempt: Attempt) -> int:
    return {"works": palette.good, "racing": palette.primary}.get(attempt.outcome, palette.faint)


def _draw_curves(area: Area, repair: Repair) -> None:
    palette = area.palette
    name = repair.attempts[repair.chosen].label if repair.attempts else ""
    inside = area.box(
        "Fix",
        ("batch loss of each cure; guessing is 1", palette.dim),
        footer=[(clipped(name, area.width - 6), palette.accent)],  # the table has less room for it
    )
    if inside.empty or not repair.attempts:
        return
    losses = [np.minimum(it.curve[1], _HIGHEST_SHOWN) for it in repair.attempts]
    furthest = max(attempt.curve[0].max(initial=0) for attempt in repair.attempts)
    y = Scale.around(np.ones(1), *(np.maximum(it, 1e-4) for it in losses), log=True)
    chart = Chart(inside, Scale.of_steps(int(furthest)), y)
    chart.grid()
    chosen = repair.attempts[repair.chosen]
    for attempt in sorted(repair.attempts, key=lambda it: _ink(palette, it) != palette.faint):
        chart.line(attempt.curve[0], attempt.curve[1], _ink(palette, attempt), merge=False)
    chart.line(chosen.curve[0], chosen.curve[1], palette.accent, merge=False)


def _draw_table(area: Area, context: Context, repair: Repair) -> None:
    palette, total = area.palette, len(repair.attempts)
    shown = window(total, area.height - 3, repair.chosen)
    spent = f"{repair.spent:,} of at most {repair.budget:,} steps"
    inside = area.box(
        "Cures tried",
        (extent_text(shown, total), palette.dim),
        (f"scored on the {repair.judged_on} rows", palette.dim),
        footer=[(spent, palette.dim)],
    )
    outcome = inside.width - 19
    score, bar = outcome - 2, max(min(inside.width - 90, 20), 0)
    steps = score - bar - 10
    inside.right(steps, 0, "steps", palette.dim)
    inside.right(score - bar, 0, "R²" if context.regression else "accuracy", palette.dim)
    inside.text(outcome, 0, "outcome", palette.dim)
    for y, index in enumerate(shown, 1):
        row, attempt = inside.part(0, y, height=1), repair.attempts[index]
        row.on_click(f"choose_future({index})")
        is_out = attempt.outcome not in ("works", "racing")
        ink = palette.dim if is_out else _ink(palette, attempt)
        if index == repair.chosen:
            row.highlight()
            row.text(0, 0, "▶", palette.accent)
        sign = _SIGNS.get(attempt.outcome, "✗")
        row.text(2, 0, f"{sign} {clipped(attempt.label, steps - 10)}", ink, 0 if is_out else BOLD)
        row.right(steps, 0, f"{attempt.steps:,}", ink)
        text = r_squared(attempt.score) if context.regression else percent(attempt.score)
        row.right(score - bar, 0, text, ink)
        meter(row.part(score - bar + 1, 0, bar - 1), max(0.0, attempt.score), ink)
        row.text(outcome, 0, attempt.outcome, ink)
