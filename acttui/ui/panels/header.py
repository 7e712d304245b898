"""The top two lines: what is being trained, and the settings in force."""

import math
from typing import Any, NamedTuple

from acttui.draw.canvas import BOLD, REVERSE, Area, Span, clipped, spans_width
from acttui.draw.palette import Palette
from acttui.protocol.controls import Badge, Control, badges
from acttui.protocol.frame import Frame
from acttui.protocol.kinds import show_value
from acttui.text import MISSING, number
from acttui.ui.context import Context
from acttui.ui.panels.fitting import fitted


class _Item(NamedTuple):
    keys: str
    label: str
    value: str
    clicked: str
    """The key that a click stands for."""
    label_goes: int | None = None


def draw_header(area: Area, context: Context) -> None:
    palette = area.palette
    status = _status(palette, context.frame, area.width)
    room = area.width - spans_width(status) - 1
    area.spans(room, 0, status)
    x = area.text(0, 0, " acttui ", palette.primary, BOLD | REVERSE) + 1
    first, *others = context.run.info.heading or [context.run.info.name]
    parts = [clipped(first, 20), *others]
    while len(parts) > 2 and (not parts[-1] or x + len(" · ".join(parts)) >= room):
        parts.pop()
    x = area.part(width=room - 1).text(x, 0, parts[0], None, BOLD)
    area.text(x, 0, clipped("".join(f" · {part}" for part in parts[1:]), room - x - 1), palette.dim)
    _draw_items(area.part(1, 1, area.width - 2), _items(context))


def _status(palette: Palette, frame: Frame, width: int) -> list[Span]:
    step = f" step {frame.step:,}"
    if frame.step < frame.end:
        step += f" of {frame.end:,}"
    sign, ink = {
        "waiting": ("… waiting", palette.dim),
        "running": ("▶", palette.good),
        "paused": ("‖ paused", palette.warning),
        "finished": ("■ finished", palette.primary),
        "diverged": ("✗ diverged", palette.bad),
        "stopped": ("■ stopped", palette.warning),
        "failed": ("✗ failed", palette.bad),
        "seeking": ("» seeking", palette.warning),
    }[frame.state]
    epoch = (
        "" if frame.epoch is None else f" · epoch {frame.epoch:,.{1 if frame.epoch < 10 else 0}f}"
    )
    pace = _pace(frame) if width >= 80 or not epoch else ""
    return [(sign, ink, BOLD), (step, palette.text, BOLD), (epoch + pace, palette.dim)]


def _pace(frame: Frame) -> str:
    """The speed that was asked for, unless the measured one is far from it."""
    speed, rate = frame.speed, frame.rate
    if rate is not None and not (speed and 0.9 < rate / speed < 1.1):
        return f" · {float(f'{rate:.2g}'):,.{0 if rate >= 1 or not rate else 2}f}/s"
    if speed is None:
        return ""
    return " · max" if math.isinf(speed) else f" · {speed:,g}/s"


def _items(context: Context) -> list[_Item]:
    """Settings with keys of their own, then the layer that those act on, then the rest."""
    layer, keyed, others = context.chosen.layer, [], []
    for badge, control in badges(context.run.info.controls):
        values = context.frame.values.get(control.name, ())
        if layer and control.scope == "layer":
            values = values[layer - 1 : layer]
        if badge.only_if_unusual and set(values) == {control.default}:
            continue
        value, up = _value_text(badge, values), control.key_for(1)
        if up and up in context.keys:
            keyed.append(_Item(_keys_text(control, up), badge.label, value, up, badge.label_goes))
        else:
            others.append(_Item("", badge.label, value, "e", badge.label_goes))
    if not context.frame.reading.layers and not context.run.has_control("hidden"):
        return [*keyed, *others]
    if (at := context.frame.reading.measured_at) is not None:
        others.append(_Item("", "layers at step", f"{at:,}", "d"))
    name = context.frame.reading.layers[layer - 1].name if layer else "all"
    return [*keyed, _Item("↑↓", "layer", fitted(name, 28), "down"), *others]


def _keys_text(control: Control, up: str) -> str:
    return (control.key_for(-1) or "") + up if control.ladder else up


def _value_text(badge: Badge, values: tuple[Any, ...]) -> str:
    known = {value for value in values if value is not None}
    if not known:
        return MISSING
    if badge.is_measured:
        return " to ".join(dict.fromkeys([number(min(known)), number(max(known))]))
    if len(known) > 1:
        return "mixed"
    return badge.zero_means if known == {0} else clipped(show_value(known.pop()), 20)


def _draw_items(area: Area, items: list[_Item]) -> None:
    palette = area.palette

    def spans_of(item: _Item, labels_gone: int) -> list[Span]:
        is_gone = item.label_goes is not None and item.label_goes <= labels_gone
        return [
            (item.keys and f"{item.keys} ", palette.accent, BOLD),
            ("" if is_gone else f"{item.label} ", palette.dim),
            (item.value, palette.text, BOLD),
        ]

    for labels_gone in range(max((item.label_goes or 0 for item in items), default=0) + 1):
        laid = [spans_of(item, labels_gone) for item in items]
        spare = area.width - sum(map(spans_width, laid))
        if spare >= 2 * (len(laid) - 1):
            break
    x, gap = 0, 3 if spare >= 3 * len(laid) else 2
    for spans, item in zip(laid, items, strict=True):
        if x + spans_width(spans) <= area.width:
            area.part(x, 0, spans_width(spans), 1).on_click(f"press({item.clicked!r})")
            x = area.spans(x, 0, spans) + gap
