"""Every matrix of a watched program, also those whose activations cannot be seen."""

from acttui.draw.canvas import BOLD, Area, ending
from acttui.draw.marks import size_meter
from acttui.protocol.probes import WeightRow, WeightRows
from acttui.text import number
from acttui.ui.context import Context, window
from acttui.ui.panels.fitting import fitted

_FIGURES_WIDTH = 52


def _short(name: str) -> str:
    layer = name.removesuffix(".weight")
    return name if layer.isdigit() else layer


def draw(area: Area, context: Context) -> None:
    palette, rows = area.palette, context.ask(WeightRows())
    if not rows:
        area.box("Weights").note("No matrix has been seen yet.")
        return
    chosen = context.chosen.row = min(context.chosen.row or 0, len(rows) - 1)
    missed = sum(row.is_wrong for row in rows)
    inside = area.box(
        "Weights",
        (f"{missed} not trained" if missed else "", palette.bad, BOLD),
        ("std and update from a sample", palette.dim),
        footer=[(f"`↑↓` {chosen + 1} of {len(rows)}", palette.dim)],
    )
    names = [_short(row.name) for row in rows]
    name_width = min(max(map(len, names)) + 3, inside.width - _FIGURES_WIDTH)
    meter_width = min(max(inside.width - name_width - _FIGURES_WIDTH, 0) // 2, 24)
    ends = [name_width + it for it in (15, 24, 35 + meter_width, 50 + 2 * meter_width)]
    for end, heading in zip(ends, ("shape", "std", "gradient", "update ÷ size"), strict=True):
        inside.right(end, 0, heading, palette.dim)
    for y, at in enumerate(window(len(rows), inside.height - 1, chosen), 1):
        line = inside.part(0, y, height=1)
        if at == chosen:
            line.highlight()
            line.text(0, 0, "▶", palette.accent)
        line.text(2, 0, fitted(names[at], name_width - 3))
        _draw_figures(line, rows[at], ends, meter_width)


def _draw_figures(line: Area, row: WeightRow, ends: list[int], meter_width: int) -> None:
    palette = line.palette
    line.right(ends[0], 0, ending("×".join(map(str, row.shape)), 15), palette.dim)
    line.right(ends[1], 0, number(row.std, 2))
    figures = (
        (row.grad_norm, ends[2], palette.good),
        (row.update_ratio, ends[3], palette.secondary),
    )
    for value, end, ink in figures[: 1 if row.state else 2]:
        line.right(end, 0, number(value, 2))
        size_meter(line.part(end - 8 - meter_width, 0, meter_width), value, ink)
    if row.state:
        line.right(
            ends[3], 0, row.state, *((palette.bad, BOLD) if row.is_wrong else (palette.dim, 0))
        )
