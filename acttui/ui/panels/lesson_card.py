"""The lesson's text, under the view."""

from rich.cells import cell_len

from acttui.draw.canvas import BOLD, REVERSE, Area, wrap
from acttui.protocol.frame import Card


def draw_lesson(area: Area, card: Card) -> Area:
    """Takes the bottom of the area, and gives back the rest."""
    palette, width = area.palette, min(area.width - 4, 130)
    lines = [(line, tone) for text, tone in card.paragraphs for line in wrap(text, width)]
    choices = _choice_places(card, width)
    height = len(lines) + (choices[-1][1] + 1 if choices else 0)

    least = 4 if area.width < 110 else 3
    rest, whole = area.cut_bottom(min(max(height, least) + 2, area.height - 4))
    inside = whole.box(
        card.title,
        (f"{card.page}/{card.pages}", palette.accent, BOLD),
        footer=[(card.hint, palette.dim), ("`b` back" if card.page > 1 else "", palette.dim)],
    )
    for y, (line, tone) in enumerate(lines):
        inside.keyed(1, y, line, getattr(palette, tone))
    if not card.is_asking:
        whole.on_click("enter")
    for number, (x, y) in enumerate(choices, 1):
        _draw_choice(inside.part(1 + x, len(lines) + y, height=1), card, number)
    return rest


def _choice_places(card: Card, width: int) -> list[tuple[int, int]]:
    places, x, y = [], 0, 0
    for choice in card.choices:
        if x and x + cell_len(choice) + 3 > width:
            x, y = 0, y + 1
        places.append((x, y))
        x += cell_len(choice) + 6
    return places


def _draw_choice(area: Area, card: Card, number: int) -> None:
    text, ink = (
        card.choices[number - 1],
        area.palette.primary if card.is_asking else area.palette.dim,
    )
    if number == card.chosen:
        end = area.text(0, 0, f"● {text} ", ink, BOLD | REVERSE)
    else:
        end = area.text(0, 0, f"○ {text} ", ink)
    area.part(width=end).on_click(f"choose_answer({number})")
