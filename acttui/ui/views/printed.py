"""What a watched program has printed. It follows the end, until the user scrolls back."""

from rich.cells import chop_cells

from acttui.draw.canvas import Area
from acttui.protocol.probes import Printed
from acttui.ui.context import Context

_LINES_A_KEY = 3


def draw(area: Area, context: Context) -> None:
    palette, room, scrolled = area.palette, area.height - 2, context.chosen.row or 0
    seen = context.ask(Printed(room, scrolled * _LINES_A_KEY))
    if seen is None:
        return
    lines, total = seen
    context.chosen.row = scrolled = min(scrolled, max(total - 1, 0) // _LINES_A_KEY)
    place = f"{scrolled * _LINES_A_KEY:,} lines back" if scrolled else "the latest"
    inside = area.box("The program's output", footer=[(f"`↑↓` scrolls · {place}", palette.dim)])
    if not lines:
        inside.note("It has printed nothing so far.")
    folded = [piece for line in lines for piece in chop_cells(line, inside.width - 2) or [""]]
    for y, line in enumerate(folded[-room:]):
        inside.text(1, y, line)
