"""Lays the whole screen out on a canvas."""

from acttui.draw.canvas import BOLD, REVERSE, Area
from acttui.draw.marks import meter
from acttui.protocol.messages import Loading, Notice
from acttui.ui.context import Context
from acttui.ui.panels.header import draw_header
from acttui.ui.panels.lesson_card import draw_lesson
from acttui.ui.panels.messages import draw_messages
from acttui.ui.views import VIEWS, offered_views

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


def draw_page(area: Area, context: Context, notice: Notice | None) -> None:
    header, rest = area.cut_top(2)
    rest, tabs = rest.cut_bottom(1)
    if card := context.frame.card:
        rest = draw_lesson(rest, card)
    body, messages = rest.cut_bottom(_message_lines(area, context, notice))
    draw_header(header, context)
    VIEWS[context.chosen.shown_view(context.frame)].draw(body, context)
    draw_messages(messages, context, notice)
    _draw_tabs(tabs, context)


def _message_lines(screen: Area, context: Context, notice: Notice | None) -> int:
    if context.chosen.zoom or (context.frame.card and screen.height < 30):
        return 2 if notice and notice.is_error else 1
    return 4 if screen.height >= 44 else 2 if context.frame.card else 3


def _draw_tabs(area: Area, context: Context) -> None:
    palette, x = area.palette, 0
    for name, view in offered_views(context.run).items():
        start = x
        if name == context.chosen.shown_view(context.frame):
            x = area.text(x, 0, f" {view.key} {name} ", palette.primary, BOLD | REVERSE)
        elif area.width >= view.tab_from and not context.chosen.zoom:
            label = f" {name} " if area.width >= 78 else " "
            x = area.keyed(x + 1, 0, f"`{view.key}`{label}", palette.dim)
        area.part(start, 0, x - start).on_click(f"view('{name}')")
    if context.chosen.zoom:
        x = area.keyed(x + 2, 0, "`z` next panel  `esc` all panels", palette.dim)
    end = area.width - 1
    others = {"q": "quit", "?": "help", "z": "zoom", "L": "lessons", "ctrl+p": "commands"}
    for key, word in others.items():
        shown = key.replace("ctrl+", "^")
        start = end - len(shown) - len(word) - 1
        if start > x and key in context.keys and not (key == "z" and context.chosen.zoom):
            area.keyed(start, 0, f"`{shown}` {word}", palette.dim)
            area.part(start, 0, end - start).on_click(f"press({key!r})")
            end = start - 2
