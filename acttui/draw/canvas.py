"""A grid of character cells, and rectangles of it to draw in."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len, get_character_cell_size

from acttui.arrays import Array
from acttui.draw.glyphs import one_to_a_cell, spelled_out
from acttui.draw.palette import Palette
from acttui.text import printable

GLYPH, INK, PAPER, STYLE = range(4)
BOLD, REVERSE = 1, 2
_KEY, _PHRASE = re.compile(r"`([^`\s]{1,60})`"), re.compile(r"`([^`\n]{1,60})`")

Click = str | Callable[[int, int], str | None]
"""An action, or what gives one from the place within an area."""

Span = tuple[str, int] | tuple[str, int, int]
"""Text, ink and perhaps a style."""


def codes(text: str) -> Array:
    """One code for each cell that the text takes. Users' text is drawn, never obeyed."""
    if not text.isprintable():
        text = printable(text)
    if not text.isascii() and any(get_character_cell_size(it) != 1 for it in set(text)):
        text = one_to_a_cell(text)
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def clipped(text: str, width: int) -> str:
    if cell_len(text) <= width:
        return text
    text = text[: max(width - 1, 0)]
    while text and cell_len(text) >= width:
        text = text[:-1]
    return text + "…" if width > 0 else ""


def ending(text: str, width: int) -> str:
    """Clipped at the start, for names such as paths that differ at the end."""
    return clipped(text[::-1], width)[::-1]


def spans_width(spans: Iterable[Span]) -> int:
    return sum(cell_len(span[0]) for span in spans)


class Canvas:
    def __init__(self, width: int, height: int, palette: Palette) -> None:
        self.palette = palette
        self.cells = np.empty((4, height, width), np.int32)
        self.cells.T[...] = (ord(" "), palette.text, palette.paper, 0)
        self._clicks: list[tuple[Area, Click]] = []
        self.area = Area(self, 0, 0, width, height)

    def on_click(self, area: Area, action: Click) -> None:
        self._clicks.append((area, action))

    def action_at(self, x: int, y: int) -> str | None:
        """The action under a cell. `{x}` in it becomes the place within its area."""
        for area, action in reversed(self._clicks):
            if 0 <= x - area.x < area.width and 0 <= y - area.y < area.height:
                if isinstance(action, str):
                    return action.format(x=x - area.x)
                return action(x - area.x, y - area.y)
        return None

    def lines(self) -> list[str]:
        return [spelled_out("".join(map(chr, row))) for row in self.cells[GLYPH].tolist()]


@dataclass(frozen=True, slots=True)
class Area:
    """A rectangle with its own origin. What is drawn outside it is cut off."""

    canvas: Canvas
    x: int
    y: int
    width: int
    height: int

    @property
    def palette(self) -> Palette:
        return self.canvas.palette

    @property
    def empty(self) -> bool:
        return self.width < 1 or self.height < 1

    @property
    def cells(self) -> Array:
        return self.canvas.cells[:, self.y : self.y + self.height, self.x : self.x + self.width]

    def part(self, x: int = 0, y: int = 0, width: int = 9999, height: int = 9999) -> Area:
        x, y = min(max(x, 0), self.width), min(max(y, 0), self.height)
        width, height = max(min(width, self.width - x), 0), max(min(height, self.height - y), 0)
        return Area(self.canvas, self.x + x, self.y + y, width, height)

    def centred(self, width: int, height: int) -> Area:
        return self.part((self.width - width) // 2, (self.height - height) // 2, width, height)

    def cut_left(self, width: int) -> tuple[Area, Area]:
        return self.part(width=width), self.part(x=width)

    def cut_right(self, width: int) -> tuple[Area, Area]:
        return self.cut_left(self.width - width)

    def cut_top(self, height: int) -> tuple[Area, Area]:
        return self.part(height=height), self.part(y=height)

    def cut_bottom(self, height: int) -> tuple[Area, Area]:
        return self.cut_top(self.height - height)

    def on_click(self, action: Click) -> None:
        self.canvas.on_click(self, action)

    def text(self, x: int, y: int, text: str, ink: int | None = None, style: int = 0) -> int:
        """Gives the x just after the text."""
        glyphs = codes(text)
        start, stop = max(x, 0), min(x + len(glyphs), self.width)
        if 0 <= y < self.height and start < stop:
            cells = self.canvas.cells[:, self.y + y, self.x + start : self.x + stop]
            cells[GLYPH] = glyphs[start - x : stop - x]
            cells[INK] = self.palette.text if ink is None else ink
            cells[STYLE] = style
        return x + len(glyphs)

    def right(self, end: int, y: int, text: str, ink: int | None = None, style: int = 0) -> None:
        text = ending(text, max(end, 1))  # a figure that lost its sign would pass for another
        self.text(end - cell_len(text), y, text, ink, style)

    def centre(self, y: int, text: str, ink: int | None = None, style: int = 0) -> None:
        text = clipped(text, self.width)
        self.text((self.width - cell_len(text)) // 2, y, text, ink, style)

    def spans(self, x: int, y: int, spans: Iterable[Span]) -> int:
        for span in spans:
            x = self.text(x, y, *span)
        return x

    def keyed(self, x: int, y: int, text: str, ink: int) -> int:
        """Text in which `keys` stand out."""
        for index, piece in enumerate(_KEY.split(text)):
            x = self.text(x, y, piece, *((self.palette.accent, BOLD) if index % 2 else (ink, 0)))
        return x

    def note(self, text: str) -> None:
        """Say why there is nothing to draw."""
        self.centre((self.height - 1) // 2, text, self.palette.dim)

    def stamp(self, glyphs: Array, ink: Array | int, where: Array | bool = True) -> None:
        """Put arrays the size of this area on it, `where` true."""
        np.copyto(self.cells[GLYPH], glyphs, "unsafe", where)
        np.copyto(self.cells[INK], ink, "unsafe", where)

    def tile(self) -> None:
        """Set the area off from its surroundings, where the terminal can do so faintly."""
        if self.palette.blends:
            colours = self.cells[INK : PAPER + 1]
            colours[colours == self.palette.paper] = self.palette.faded(self.palette.text, 0.06)

    def highlight(self) -> None:
        if self.palette.blends:
            self.cells[PAPER] = self.palette.faded(self.palette.text, 0.1)
        else:
            self.cells[STYLE] |= BOLD

    def box(self, title: str, *details: Span, footer: Iterable[Span] = ()) -> Area:
        """Draw a titled frame, and give the space inside. Details that do not fit are left out."""
        if self.width < 4 or self.height < 2:
            return self.part(width=0, height=0)
        glyphs, ink = self.cells[GLYPH], self.cells[INK]
        glyphs[:, 0] = glyphs[:, -1] = ord("│")
        ink[:, 0] = ink[:, -1] = ink[0] = ink[-1] = self.palette.faint
        glyphs[0] = codes(f"╭{'─' * (self.width - 2)}╮")
        glyphs[-1] = codes(f"╰{'─' * (self.width - 2)}╯")
        edges = self.part(1, 0, self.width - 2)
        x = edges.text(1, 0, f" {clipped(title, edges.width - 3)} ", None, BOLD)
        for detail in details:
            if detail[0] and x + cell_len(detail[0]) + 3 <= edges.width:
                x = edges.text(x + 1, 0, f" {detail[0]} ", *detail[1:])
        end = edges.width - 1
        for text, colour, *_ in footer:
            width = cell_len(without_marks(text)) + 2
            if text and width <= end:
                end -= width + 1
                edges.keyed(end + 1, self.height - 1, f" {text} ", colour)
        return self.part(1, 1, self.width - 2, self.height - 2)


def without_marks(text: str) -> str:
    return _KEY.sub(r"\1", text)


def wrap(text: str, width: int) -> list[str]:
    """Lines for `Area.keyed`. Line ends in the text are kept."""
    lines, text = [], _PHRASE.sub(lambda found: found[0].replace(" ", "` `"), text)
    for paragraph in text.split("\n"):
        line, used = "", 0
        for word in paragraph.split(" "):
            size = cell_len(without_marks(word))
            if used and used + 1 + size > width:
                lines.append(line)
                line, used = word, size
            else:
                line, used = (f"{line} {word}", used + 1 + size) if used else (word, size)
        lines.append(line)
    return lines
