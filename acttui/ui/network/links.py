"""The weights between two columns, as lines whose colour and strength show sign and size."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Area
from acttui.draw.palette import blend
from acttui.draw.wires import draw_wires
from acttui.ui.network.layout import Column, Layout
from acttui.ui.network.nodes import figure, ink_for
from acttui.ui.network.pointer import Pointer

_STRENGTHS = np.array([0.2, 0.34, 0.62, 1])
_MOST_LABELLED = 6


def _of_the_chosen(pointer: Pointer, left: Column, right: Column) -> tuple[Array, Array]:
    """Masks of the lines that touch the chosen unit, and of the chosen line."""
    starts, ends = np.array(left.units.indexes), np.array(right.units.indexes)[:, None]
    out_of = (starts == pointer.unit) & (pointer.column == left.units.column)
    into = (ends == pointer.unit) & (pointer.column == right.units.column)
    return out_of | into, into & (starts + 1 == pointer.input)


def draw_links(
    area: Area,
    layout: Layout,
    pointer: Pointer,
    columns: tuple[Column, Column],
    values: Array,
    is_dark: Array,
) -> int:
    """`values` and `is_dark` are (ends, starts). Gives how many lines there was room for."""
    (left, right), palette = columns, area.palette
    gap = area.part(left.x + layout.width, 0, right.x - left.x - layout.width)
    sizes = np.nan_to_num(np.abs(values).astype(np.float64), posinf=0)
    shares = sizes / (sizes[~is_dark].max(initial=0) or 1)
    is_dark = is_dark | (sizes == 0)
    touching, chosen = _of_the_chosen(pointer, left, right)
    level = np.minimum(shares * len(_STRENGTHS), len(_STRENGTHS) - 1).astype(int)

    inks = np.where(values < 0, palette.accent, palette.primary)
    if palette.blends:
        is_aside = ~touching & (pointer.column is not None and pointer.stage is None)
        inks = blend(palette.paper, inks, _STRENGTHS[level] * np.where(is_aside, 0.45, 1))
    inks = np.where(is_dark, palette.faded(palette.faint, 0.42), inks)
    inks = np.where(chosen, palette.text, inks).ravel()

    # Ranked by level, and not by size, lines do not trade places from frame to frame.
    rank = np.where(is_dark, -1, level) + 10 * (touching & (pointer.stage is None)) + 20 * chosen
    room = max(3 * gap.height // 2, 2 * max(values.shape), _MOST_LABELLED)
    shuffled = np.random.default_rng(0).permutation(rank.size)
    order = shuffled[np.argsort(rank.ravel()[shuffled], kind="stable")][-room:]
    if not palette.blends:  # with no shades, only the strong ones can show strength
        order = order[rank.ravel()[order] >= (1 if rank.size > _MOST_LABELLED else 0)]
    starts, ends = layout.middles(left), layout.middles(right)
    on_top = draw_wires(gap, starts, ends, order, inks)

    def clicked(x: int, y: int) -> str | None:
        end, start = divmod(int(on_top[y, x]), len(starts))
        place = right.units.column, right.units.first + end, left.units.first + start + 1
        return f"point_at{place}" if end >= 0 else None

    gap.on_click(clicked)
    weights = pointer.sizes[left.units.column] * pointer.sizes[right.units.column]
    is_small = weights <= _MOST_LABELLED and gap.width >= 9
    along = 0.7 if len(ends) > len(starts) else 0.25  # where the lines are further apart
    for end, start in np.argwhere(chosen | (is_small & ~np.isnan(values))).tolist():
        ink = palette.text if chosen[end, start] else ink_for(palette, values[end, start])
        _label(gap, on_top == end * len(starts) + start, figure(values[end, start]), ink, along)
    return len(order)


def _label(gap: Area, cells: Array, text: str, ink: int, along: float) -> None:
    rows, columns = np.nonzero(cells)
    if len(rows):
        at = int(np.abs(columns - along * gap.width).argmin())
        text = f" {text}"  # or the line would read as a minus
        x = min(max(int(columns[at]) - len(text) // 2, 0), gap.width - len(text) - 1)
        gap.text(x, int(rows[at]), text, ink, BOLD)
