"""Curves from points on the left edge of an area to points on its right edge."""

from functools import lru_cache

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import Area
from acttui.draw.marks import DOT_BITS, add_dots


@lru_cache(32)
def _paths(
    width: int, height: int, starts: tuple[int, ...], ends: tuple[int, ...]
) -> tuple[Array, Array]:
    """For each end, start and point on the way: its cell, and its dot in that cell."""
    along = np.linspace(0, 1, max(4 * width, 5 * height))
    eased = 0.45 * along + 0.55 * along * along * (3 - 2 * along)
    start, end = np.array(starts)[None, :, None], np.array(ends)[:, None, None]
    down = np.clip(np.rint(start + (end - start) * eased), 0, 4 * height - 1).astype(np.intp)
    across = np.minimum(along * 2 * width, 2 * width - 1).astype(np.intp)
    cells, dots = down // 4 * width + across // 2, DOT_BITS[down % 4, across % 2]
    return cells.reshape(-1, len(along)), dots.reshape(-1, len(along))


def draw_wires(
    area: Area, starts: tuple[int, ...], ends: tuple[int, ...], order: Array, inks: Array
) -> Array:
    """Heights are in dots, four to a row. A wire's number is end × len(starts) + start.

    Draws the wires in `order`, the last on top, and gives the number on top in each cell, or −1.
    """
    on_top = np.full(area.width * area.height, -1)
    if not area.empty and len(order):
        cells, dots = (it[order] for it in _paths(area.width, area.height, starts, ends))
        rank = np.full(len(on_top), -1)
        np.maximum.at(rank, cells, np.arange(len(order))[:, None])
        on_top = np.where(rank < 0, -1, order[rank])
        patterns, shows = np.zeros(len(on_top), np.int32), on_top[cells] == order[:, None]
        np.bitwise_or.at(patterns, cells[shows], dots[shows])
        shape = area.height, area.width
        add_dots(area, patterns.reshape(shape), inks[on_top].reshape(shape), merge=False)
    return on_top.reshape(area.height, area.width)
