"""The data: how it was split, and what became of each column."""

from acttui.draw.canvas import BOLD, Area, clipped, wrap
from acttui.ui.context import Context, window
from acttui.ui.panels.prediction import draw_prediction, has_picture


def draw(area: Area, context: Context) -> None:
    palette, data = area.palette, context.data
    lines = [line for text in data.lines for line in wrap(text, area.width - 4)]
    top, rest = area.cut_top(min(len(lines) + 2, area.height // 2))
    inside = top.box("Data")
    for y, text in enumerate(lines):
        inside.text(1, y, text, None, 0 if y else BOLD)
    if not data.columns:
        if has_picture(context):
            draw_prediction(rest.centred(max(2 * rest.height + 4, 40), rest.height), context)
        return
    row = context.chosen.row = min(context.chosen.row or 0, len(data.columns) - 1)
    inside = rest.box("Columns", footer=[(f"`↑↓` {row + 1} of {len(data.columns)}", palette.dim)])
    names = min(max(len(column.name) for column in data.columns), inside.width // 3) + 4
    inks = {"target": palette.accent, "left out": palette.warning}
    for y, at in enumerate(window(len(data.columns), inside.height, row)):
        line, column = inside.part(0, y, height=1), data.columns[at]
        if at == row:
            line.highlight()
            line.text(0, 0, "▶", palette.accent)
        line.text(2, 0, clipped(column.name, names - 4))
        line.text(
            names,
            0,
            clipped(column.text, line.width - names),
            inks.get(column.use, palette.dim),
        )
