"""Every activation, to compare over a layer's data and to choose from."""

from functools import partial

from acttui.draw.canvas import BOLD, Area, clipped, wrap
from acttui.draw.chart import Chart
from acttui.protocol.probes import Exhibit, Gallery
from acttui.ui.context import Context, extent_text, window
from acttui.ui.panels.functions import functions_over_inputs
from acttui.ui.zoom import draw_panels

_LIST_WIDTH = 52
_COLUMNS = {"range": 13, "centred": 27, "dies": 35, "saturates": 40}


def draw(area: Area, context: Context) -> None:
    palette, chosen, layers = area.palette, context.chosen, context.frame.reading.layers
    if not layers:
        area.box("Gallery").note(context.no_layers("No hidden layer to choose for."))
        return
    curves, side = area.cut_right(min(_LIST_WIDTH, area.width * 2 // 3))
    seen = context.ask(
        Gallery(
            context.shown_layer, max(Chart.inside(area if chosen.zoom else curves).width - 2, 1)
        )
    )
    if seen is None:
        return
    exhibits, inputs = seen
    layer = layers[context.shown_layer]
    own = next(at for at, it in enumerate(exhibits) if it.name == layer.activation)
    row = chosen.row = min(own if chosen.row is None else chosen.row, len(exhibits) - 1)
    spare = (palette.good, palette.secondary, palette.warning)
    pinned = [at for name in chosen.pinned for at, it in enumerate(exhibits) if it.name == name]
    inks = dict(zip(pinned, spare, strict=False)) | {own: palette.primary}
    inks = {at: ink for at, ink in inks.items() if at != row} | {row: palette.accent}
    context.on_enter, context.listed = f"take({row})", [it.name for it in exhibits]

    def draw_curves(area: Area, context: Context) -> None:
        inside = area.box("Gallery", (f"over layer {layer.name}'s inputs", palette.dim))
        functions = [(exhibits[at].function, ink, ink) for at, ink in inks.items()]
        functions_over_inputs(inside, functions, inputs)

    table, about = side.cut_bottom(max(side.height - len(exhibits) - 3, 5))
    draw_panels(
        area,
        context,
        functions=(curves, draw_curves),
        list=(table, partial(_draw_list, exhibits=exhibits, inks=inks, own=own)),
        advice=(about, partial(_draw_advice, exhibit=exhibits[row])),
    )


def _draw_advice(area: Area, context: Context, exhibit: Exhibit) -> None:
    inside, width = area.box(clipped(exhibit.name, 20)).part(1), area.width - 4
    inside.text(0, 0, clipped(f"f(z) = {exhibit.function.formula}", width), area.palette.accent)
    for y, line in enumerate(wrap(exhibit.advice, width), 1):
        inside.text(0, y, line)


def _draw_list(
    area: Area, context: Context, exhibits: list[Exhibit], inks: dict[int, int], own: int
) -> None:
    palette, row = area.palette, context.chosen.row or 0
    shown = window(len(exhibits), area.height - 3, row)
    where = f"layer {context.chosen.layer}" if context.chosen.layer else "all"
    using = f"  `enter` use in {where}" if context.takes_enter else ""
    inside = area.box(
        "Activations",
        (extent_text(shown, len(exhibits)), palette.dim),
        footer=[(f"`↑↓`  `x` keep drawn{using}", palette.dim)],
    )
    for name, x in _COLUMNS.items():
        inside.text(x, 0, name, palette.dim)
    for y, at in enumerate(shown, 1):
        line, it = inside.part(0, y, height=1), exhibits[at]
        line.on_click(f"take({at})" if at == row else f"choose_row({at})")
        if at == row:
            line.highlight()
        line.text(0, 0, "▶" if at == row else "●" if at == own else "", inks.get(at))
        line.text(2, 0, clipped(it.name, 10), inks.get(at), BOLD if at in inks else 0)
        cells = (
            clipped(it.range, 13),
            it.centred,
            "yes" if it.dies else "no",
            "yes" if it.saturates else "no",
        )
        for x, cell in zip(_COLUMNS.values(), cells, strict=True):
            line.text(x, 0, cell, palette.dim if cell == "no" else None)
