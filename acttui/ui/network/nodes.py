"""One unit in the picture: its response, or its figure for one example."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, GLYPH, Area
from acttui.draw.marks import paint, signed_map
from acttui.draw.palette import Palette, blend
from acttui.text import number

_TILE, _LEVELS = 0.09, 4


def figure(value: float) -> str:
    """In at most six cells."""
    texts = (number(value, digits) for digits in (3, 2, 1))
    return next((it for it in texts if len(it) <= 6), "≈0" if abs(value) < 1 else "huge")


def ink_for(palette: Palette, value: float) -> int:
    return palette.accent if value < 0 else palette.primary if value > 0 else palette.dim


def as_a_picture(response: Array, pixels: int, largest: float) -> Array:
    """From −1 to 1. A profile becomes bars, which stand on zero or hang from it."""
    response = np.nan_to_num(response.astype(np.float64), posinf=0, neginf=0)
    if response.ndim == 2:
        picture: Array = response / (np.abs(response).max(initial=largest) or 1)
        return picture
    low, high = response.min(initial=0), response.max(initial=largest)
    step = (high - low) / pixels or 1
    tops = high - step * np.arange(pixels)[:, None]
    bars: Array = np.clip(response, tops - step, tops) - np.clip(0, tops - step, tops)
    return np.asarray(bars / step)


def draw_response(area: Area, picture: Array, ink: int, is_dark: bool) -> None:
    palette = area.palette
    if not palette.blends:
        signed_map(area, picture)
        area.cells[GLYPH][area.cells[GLYPH] == ord(" ")] = ord("·")
        return
    strength = np.rint(np.abs(picture) * _LEVELS) / _LEVELS * (0.3 if is_dark else 1)
    tile = palette.faded(palette.text, _TILE / 2 if is_dark else _TILE)
    _paint(area, blend(tile, np.where(picture < 0, palette.accent, ink), strength))


def _paint(area: Area, inks: Array) -> None:
    """An odd number of pixels leaves half a row, which parts a node from the next."""
    whole = np.vstack([inks, np.full_like(inks[:1], area.palette.paper)])
    paint(area, whole[: 2 * area.height, : area.width])


def draw_figure(area: Area, pixels: int, value: float | None, share: float, ink: int) -> None:
    """`share` is of the largest in its column. With no value, the example has yet to come."""
    palette, text = area.palette, "·" if value is None else figure(value)
    if palette.blends:
        tile = palette.faded(ink, _TILE if value is None else 0.14 + round(3 * share) / 8)
        _paint(area, np.full((pixels, area.width), tile))
    text_ink = palette.text if value and palette.blends else ink
    area.centre((area.height - 1) // 2, text, text_ink, BOLD)
