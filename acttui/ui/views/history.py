"""Every branch and change so far, to jump to."""

import math

from acttui.draw.canvas import BOLD, Area, clipped
from acttui.protocol.probes import Moment, Moments
from acttui.text import counted, estimate_mark, number
from acttui.ui.context import Context, bound, window
from acttui.ui.panels.loss import draw_loss
from acttui.ui.zoom import draw_panels


def draw(area: Area, context: Context) -> None:
    moments = context.ask(Moments())
    listed = min(max(len(moments or ()) + 3, area.height // 3), area.height * 3 // 5)
    curves, rest = area.cut_bottom(listed if area.height >= 14 else area.height)
    draw_panels(area, context, loss=(curves, draw_loss), history=(rest, _draw_list))


def _draw_list(area: Area, context: Context) -> None:
    palette, frame, moments = area.palette, context.frame, context.ask(Moments())
    if moments is None:
        return
    passed = [
        at
        for at, it in enumerate(moments)
        if it.branch == frame.branch and (it.step, it.made) <= (frame.step, frame.made)
    ]
    row = context.chosen.row = min(
        max(passed, default=0) if context.chosen.row is None else context.chosen.row,
        len(moments) - 1,
    )
    inside = area.box(
        "History",
        (counted(moments[-1].branch + 1, "branch"), palette.dim),
        footer=[("`↑↓` choose  `enter` jump there", palette.dim)],
    )
    for end, name in ((14, "step"), (inside.width - 9, "loss before"), (inside.width - 2, "dead")):
        inside.right(end, 0, name, palette.dim)
    for y, at in enumerate(window(len(moments), inside.height - 1, row), 1):
        line, moment = inside.part(0, y, height=1), moments[at]
        jump = f"jump({moment.branch}, {moment.step}, {moment.made})"
        line.on_click(jump)
        if at == row:
            context.on_enter = jump
            line.highlight()
            line.text(0, 0, "▶", palette.accent)
        _draw_moment(line, moment, moment.branch == frame.branch)


def _draw_moment(line: Area, moment: Moment, current: bool) -> None:
    palette = line.palette
    rail = palette.primary if current else palette.faint
    line.right(14, 0, f"{moment.step:,}", palette.text if current else palette.dim)
    text = line.part(16, 0, line.width - 34)
    if moment.kind == "start":
        origin = "" if moment.parent is None else f", from branch {moment.parent + 1}"
        x = text.text(text.text(0, 0, "╭ ", rail), 0, f"branch {moment.branch + 1}", None, BOLD)
        x = text.text(x, 0, origin, palette.dim)
        if current:
            text.text(x, 0, "  current", palette.primary)
    elif moment.kind in ("change", "to come"):
        to_come = moment.kind == "to come"
        x = text.text(0, 0, "○ " if to_come else "├ ", rail)
        x = text.text(x, 0, moment.label, palette.dim if to_come else palette.accent)
        aside = "to come" if to_come else moment.note
        text.text(x + 2, 0, clipped(aside, text.width - x - 2), palette.dim)
    elif moment.kind == "diverged":
        text.text(text.text(0, 0, "╰ ", rail), 0, "diverged", palette.bad)
    else:
        text.text(text.text(0, 0, "╰ ", rail), 0, "latest", palette.dim)
    if not math.isnan(moment.dead):
        line.right(line.width - 9, 0, estimate_mark(moment.exact) + number(moment.loss))
        dead = bound(int(moment.dead), moment.exact)
        line.right(line.width - 2, 0, dead, palette.bad if moment.dead else palette.dim)
