"""A view's panels: each in its place, or one of them over the whole screen."""

from collections.abc import Callable

from acttui.draw.canvas import Area
from acttui.ui.context import Context

Panel = tuple[Area, Callable[[Area, Context], None]]


def draw_panels(whole: Area, context: Context, **panels: Panel | None) -> None:
    """`z` goes through them in this order. One that has no room of its own can still be zoomed."""
    present = {name: panel for name, panel in panels.items() if panel}
    context.panels = list(present)
    if zoomed := present.get(context.chosen.zoom or ""):
        zoomed[1](whole, context)
        whole.part(height=1).on_click("zoom_to(None)")
        return
    for name, (area, draw) in present.items():
        if not area.empty:
            draw(area, context)
            area.part(height=1).on_click(f"zoom_to({name!r})")
