"""Where each unit stands in the picture. What does not fit is left to a page of its own."""

from dataclasses import dataclass

from acttui.draw.canvas import Area
from acttui.protocol.probes import Units
from acttui.ui.context import window
from acttui.ui.network.pointer import Pointer

_SIDES = {7: 12, 6: 10, 5: 8, 4: 6, 3: 5, 2: 3}
"""A node's height in pixels, two to a row, by the rows from one node to the next."""
_LEAST_GAP, _FIGURE_WIDTH, _EDGE = 6, 6, 3


@dataclass(frozen=True)
class Column:
    units: Units
    x: int
    tops: tuple[int, ...]
    """The first row of each of its nodes."""


@dataclass(frozen=True)
class Layout:
    columns: list[Column]
    width: int
    pixels: int
    """A node's width in cells, and its height in half cells."""

    @property
    def rows(self) -> int:
        return (self.pixels + 1) // 2

    def middles(self, column: Column) -> tuple[int, ...]:
        """In dots, four to a row."""
        return tuple(4 * top + self.pixels for top in column.tops)

    def node(self, area: Area, column: Column, top: int) -> Area:
        return area.part(column.x, top, self.width, self.rows)


def _pitch(area: Area, sizes: tuple[int, ...], margins: int) -> int:
    """The largest at which every unit fits, with room left for the lines."""

    def is_roomy(side: int) -> bool:
        gaps = max(side + 2, _LEAST_GAP) * (len(sizes) - 1)
        return margins + (side + side % 2) * len(sizes) + gaps <= area.width

    roomy = [pitch for pitch, side in _SIDES.items() if is_roomy(side)]
    fitting = [pitch for pitch in roomy if max(sizes) * pitch <= area.height + 1]
    return max(fitting, default=3 if area.height >= 17 and (3 in roomy or not roomy) else 2)


def _columns_shown(count: int, room: int, focus: int) -> range:
    """The column before the chosen one stays in sight, as its weights come from there."""
    first = min(max(focus + 2 - room, 0) if room > 2 else max(focus - 1, 0), max(count - room, 0))
    return range(first, min(first + room, count))


def lay_out(area: Area, pointer: Pointer, margins: tuple[int, int], least_width: int) -> Layout:
    """`margins` are for the names of the inputs and of the outputs."""
    sizes, pitch = pointer.sizes, _pitch(area, pointer.sizes, sum(margins))
    pixels = _SIDES[pitch]
    width = max(pixels + pixels % 2, least_width, 0 if pointer.stage is None else _FIGURE_WIDTH)
    span, apart = area.width - sum(margins) - width, width + _LEAST_GAP
    room = len(sizes)
    if span < apart * (room - 1):  # then one end is out of sight, and needs no margin
        room = max((area.width - max(margins) - _EDGE - width) // apart + 1, 2)
        room = min(room, max(len(sizes) - 1, 2))
    shown = _columns_shown(len(sizes), room, pointer.column or 0)
    left, right = (
        margins[0] if 0 in shown else _EDGE,
        margins[1] if pointer.last in shown else _EDGE,
    )
    span = max(area.width - left - right - width, 0)
    rows = (pixels + 1) // 2
    capacity = max((area.height - rows) // pitch + 1, 1)
    columns = []
    for place, column in enumerate(shown):
        focus = pointer.unit if column == pointer.column else 0
        if pointer.input and column + 1 == pointer.column:
            focus = pointer.input - 1
        page = window(sizes[column], capacity, focus)
        spacing = min(max((area.height - rows - 2) // max(len(page) - 1, 1), pitch), 2 * pitch)
        first = max((area.height - rows - spacing * (len(page) - 1)) // 2, 0)
        tops = tuple(first + at * spacing for at in range(len(page)))
        x = left + span * place // (len(shown) - 1)
        columns.append(Column(Units(column, page.start, len(page)), x, tops))
    return Layout(columns, width, pixels)
