"""Lays the whole screen out on a canvas."""

from acttui.draw.canvas import BOLD, REVERSE, Area
from acttui.draw.marks import meter
from acttui.live.frame import Loading, Notice
from acttui.ui.context import Context
from acttui.ui.lesson import Lesson
from acttui.ui.panels.header import draw_header
from acttui.ui.panels.lesson_card import draw_lesson
from acttui.ui.panels.messages import draw_messages
from acttui.ui.views import VIEWS

SMALLEST = (60, 16)


def draw_too_small(area: Area) -> None:
    lines = [
        "Too small",
        f"{area.width}×{area.height}; needs {SMALLEST[0]}×{SMALLEST[1]}",
        "q quits",
    ]
    for y, line in enumerate(lines, max((area.height - len(lines)) // 2, 0)):
        area.centre(y, line)


def draw_loading(area: Area, loading: Loading) -> None:
    middle = area.centred(40, 5)
    middle.centre(0, " acttui ", area.palette.primary, BOLD | REVERSE)
    middle.centre(2, f"{loading.doing}… {loading.share:.0%}")
    meter(middle.part(y=3, height=1), loading.share, area.palette.primary)
    middle.centre(4, "q quits", area.palette.dim)


def draw_page(area: Area, context: Context, notice: Notice | None, lesson: Lesson | None) -> None:
    header, rest = area.cut_top(2)
    rest, tabs = rest.cut_bottom(1)
    if lesson:
        rest = draw_lesson(rest, context, lesson)
    cramped_lesson = lesson and area.height < 30
    body, messages = rest.cut_bottom(
        1 if cramped_lesson else 4 if area.height >= 44 else 3 if area.width < 120 else 2
    )
    draw_header(header, context)
    VIEWS[context.chosen.view].draw(body, context)
    draw_messages(messages, context, notice, lesson)
    _draw_tabs(tabs, context.chosen.view)


def _draw_tabs(area: Area, current: str) -> None:
    palette, x = area.palette, 0
    for place, name in enumerate(VIEWS, 1):
        start = x
        if name == current:
            x = area.text(x, 0, f" {place} {name} ", palette.primary, BOLD | REVERSE)
        else:
            label = f" {name}" if area.width >= 78 else ""
            x = area.text(
                area.text(x + 1, 0, str(place), palette.accent, BOLD), 0, label, palette.dim
            )
            x += area.width >= 100
        area.part(start, 0, x - start).on_click(f"view('{name}')")
    end = area.width - 1
    for key, word, action in (
        ("q", "quit", "app.quit"),
        ("?", "help", "help"),
        ("L", "lessons", "lessons"),
        ("^p", "commands", "app.command_palette"),
    ):
        start = end - len(key) - len(word) - 1
        if start > x:
            area.keyed(start, 0, f"`{key}` {word}", palette.dim)
            area.part(start, 0, end - start).on_click(action)
            end = start - 2
