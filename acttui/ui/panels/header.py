"""The top two lines: what is being trained, and the settings in force."""

import math
from collections.abc import Iterable
from itertools import groupby
from pathlib import PurePath

from acttui.draw.canvas import BOLD, REVERSE, Area, Span, clipped, spans_width
from acttui.scenario.settings import show_value
from acttui.text import MISSING, counted, number
from acttui.ui.context import Context


def draw_header(area: Area, context: Context) -> None:
    palette, run = area.palette, context.run
    status = _status(area, context)
    room = area.width - spans_width(status) - 1
    area.spans(room, 0, status)
    x = area.text(0, 0, " acttui ", palette.primary, BOLD | REVERSE) + 1
    hidden = len(run.sizes) - 2
    parts = [
        clipped(PurePath(run.scenario.settings.source).name, 20),
        _shape(run.sizes),
        f"{counted(hidden + 1, 'layer')} ({hidden} hidden)",
        run.scenario.title,
    ]
    while len(parts) > 2 and (not parts[-1] or x + len(" · ".join(parts)) >= room):
        parts.pop()
    x = area.part(width=room - 1).text(x, 0, parts[0], None, BOLD)
    area.text(x, 0, clipped("".join(f" · {part}" for part in parts[1:]), room - x - 1), palette.dim)
    _settings(area.part(1, 1, area.width - 2), context)


def _shape(sizes: tuple[int, ...]) -> str:
    groups = [(width, len(list(same))) for width, same in groupby(sizes[1:-1])]
    middle = [
        f"{width}×{count}" if count > 3 else "-".join([str(width)] * count)
        for width, count in groups
    ]
    return "-".join([str(sizes[0]), *middle, str(sizes[-1])])


def _status(area: Area, context: Context) -> list[Span]:
    palette, frame = area.palette, context.frame
    step = f" step {frame.position.step:,}"
    if frame.position.step < frame.end:
        step += f" of {frame.end:,}"
    pace = "max" if math.isinf(frame.speed) else f"{frame.speed:,g}/s"
    if frame.rate is not None and not 0.9 < frame.rate / frame.speed < 1.1:
        pace = f"{float(f'{frame.rate:.2g}'):,.0f}/s"
    sign, ink = {
        "running": ("▶", palette.good),
        "paused": ("‖ paused", palette.warning),
        "finished": ("■ finished", palette.primary),
        "diverged": ("✗ diverged", palette.bad),
        "seeking": ("» seeking", palette.warning),
    }[frame.state]
    return [(sign, ink, BOLD), (step, palette.text, BOLD), (f" · {pace}", palette.dim)]


def _agreed(values: Iterable[str]) -> str:
    distinct = set(values)
    return "mixed" if len(distinct) > 1 else next(iter(distinct), MISSING)


def _settings(area: Area, context: Context) -> None:
    palette, frame, layer = area.palette, context.frame, context.chosen.layer
    chosen = [frame.setup.layers[index] for index in frame.setup.chosen(layer)]
    hidden = frame.reading.layers if layer is None else frame.reading.layers[layer - 1 : layer]

    def setting(name: str) -> str:
        return _agreed(show_value(getattr(it, name)) for it in chosen)

    alphas = sorted(it.alpha for it in hidden if it.alpha is not None)
    alpha = " to ".join(dict.fromkeys(map(number, alphas[:1] + alphas[-1:]))) or MISSING
    # Key, name, value, and the action for a click.
    items = [
        ("a", "activation", _agreed(it.activation for it in hidden), "nudge('activation', 1)"),
        (
            "[]",
            "α",
            alpha,
            "nudge('alpha', 1)",
        ),
        ("i", "init", setting("init"), "nudge('init', 1)"),
        ("-+", "lr", setting("lr"), "nudge('lr', 1)"),
        ("o", "optimizer", setting("optimizer"), "nudge('optimizer', 1)"),
        ("↑↓", "layer", str(layer or "all"), "move(1)"),
        ("", "batch", str(frame.setup.batch_size or "all"), "edit"),
    ]
    unusual = {"gain": "init_gain", "bias": "init_bias", "L2": "weight_decay", "L1": "l1"}
    items[-1:-1] = [
        ("", label, setting(name), "edit")
        for label, name in unusual.items()
        if setting(name) != ("1" if name == "init_gain" else "0")
    ]

    def lay_out(unnamed: tuple[str, ...]) -> list[list[Span]]:
        return [
            [
                (key and f"{key} ", palette.accent, BOLD),
                ("" if name in unnamed else f"{name} ", palette.dim),
                (value, palette.text, BOLD),
            ]
            for key, name, value, _ in items
        ]

    for unnamed in (
        (),
        ("optimizer",),
        ("optimizer", "activation"),
        ("optimizer", "activation", "init"),
    ):
        laid = lay_out(unnamed)
        spare = area.width - sum(map(spans_width, laid))
        if spare >= 2 * (len(laid) - 1):
            break
    x, gap = 0, 3 if spare >= 3 * len(laid) else 2
    for spans, (*_, action) in zip(laid, items, strict=True):
        if x + spans_width(spans) <= area.width:
            area.part(x, 0, spans_width(spans), 1).on_click(action)
            x = area.spans(x, 0, spans) + gap
