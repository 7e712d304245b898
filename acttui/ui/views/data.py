"""The data: how it was split, and what became of each column."""

from acttui.draw.canvas import BOLD, Area, clipped, wrap
from acttui.ui.context import Context, window
from acttui.ui.panels.prediction import draw_prediction, has_picture
from acttui.ui.zoom import draw_panels


def draw(area: Area, context: Context) -> None:
    lines = [line for text in context.data.lines for line in wrap(text, area.width - 4)]
    top, rest = area.cut_top(min(len(lines) + 2, area.height // 2))

    def draw_lines(area: Area, context: Context) -> None:
        inside = area.box("Data")
        for y, text in enumerate(lines):
            inside.text(1, y, text, None, 0 if y else BOLD)

    square = rest.centred(max(2 * rest.height + 4, 40), rest.height)
    has_columns = bool(context.data.columns)
    draw_panels(
        area,
        context,
        columns=(rest, _draw_columns) if has_columns else None,
        prediction=(square, draw_prediction) if has_picture(context) and not has_columns else None,
        data=(top, draw_lines),
    )


def _draw_columns(area: Area, context: Context) -> None:
    palette, data = area.palette, context.data
    row = context.chosen.row = min(context.chosen.row or 0, len(data.columns) - 1)
    inside = area.box("Columns", footer=[(f"`↑↓` {row + 1} of {len(data.columns)}", palette.dim)])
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
