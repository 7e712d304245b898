"""A canvas as terminal output: whole rows as Rich segments, or only the cells that changed."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, GLYPH, INK, PAPER, REVERSE, STYLE
from acttui.draw.glyphs import WIDE_TAIL, is_wide, spelled_out
from acttui.draw.palette import rich_color

_SPACE = ord(" ")
_BRAILLE = 0x2800


def _plain_table() -> Array:
    """For fonts with no braille or eighth blocks, such as the Linux console's."""
    table = np.arange(_BRAILLE + 256, dtype=np.int32)
    for dots in range(256):
        table[_BRAILLE + dots] = ord(" ▀▄█"[bool(dots & 0x1B) + 2 * bool(dots & 0xE4)])
    fine = "▁▂▃▅▆▇▏▎▍▋▊▉╭╮╰╯┊┈━▶▲▼‖●○◐◆✓✗′…–−√"
    plain = "__▄▄██ ▌▌▌██┌┐└┘|-─>^v=*o~#+x'~--V"
    for glyph, stand_in in zip(fine, plain, strict=True):
        table[ord(glyph)] = ord(stand_in)
    return table


_PLAIN = _plain_table()


def _drop_half_characters(glyphs: Array) -> None:
    """A wide character that was clipped or drawn over would shift the rest of its line."""
    wide = np.zeros(glyphs.shape, bool)
    maybe = (glyphs >= 0x1100) & ((glyphs < 0x2500) | (glyphs > 0x25FC)) & (glyphs >> 8 != 0x28)
    wide[maybe] = [is_wide(it) for it in glyphs[maybe].tolist()]
    tail = glyphs == WIDE_TAIL
    whole = wide[:, :-1] & tail[:, 1:]
    wide[:, :-1] &= ~whole
    tail[:, 1:] &= ~whole
    glyphs[wide | tail] = _SPACE


def finished(cells: Array, plain: bool) -> Array:
    """The cells as they will be sent. Blanks all get one ink, so that equal looks compare equal."""
    glyphs = cells[GLYPH]
    _drop_half_characters(glyphs)
    if plain:
        glyphs[...] = np.where(glyphs < len(_PLAIN), _PLAIN.take(glyphs, mode="clip"), glyphs)
    blank = (glyphs == _SPACE) & (cells[STYLE] & REVERSE == 0)
    cells[INK][blank], cells[STYLE][blank] = cells[PAPER][blank], 0
    return cells


def _runs(cells: Array, wanted: Array) -> Iterator[tuple[int, int, str, int, int, int]]:
    """Stretches of wanted cells that look alike: start, stop, text, ink, paper, style."""
    flat, on = cells.reshape(4, -1), wanted.ravel()
    if not on.size:
        return
    edge = np.ones(len(on) + 1, bool)
    edge[1:-1] = (flat[1:, 1:] != flat[1:, :-1]).any(0) | (on[1:] != on[:-1])
    edge[:: cells.shape[2]] = True
    bounds = np.flatnonzero(edge)
    chosen = on[bounds[:-1]]
    starts, stops = bounds[:-1][chosen], bounds[1:][chosen]
    text = flat[GLYPH].tobytes().decode("utf-32-le")
    for start, stop, ink, paper, style in np.vstack([starts, stops, flat[1:, starts]]).T.tolist():
        yield start, stop, spelled_out(text[start:stop]), ink, paper, style


@lru_cache(4096)
def _style(ink: int, paper: int, style: int) -> Style:
    return Style(
        color=rich_color(ink),
        bgcolor=rich_color(paper),
        bold=bool(style & BOLD),
        reverse=bool(style & REVERSE),
    )


def row_segments(cells: Array, y: int) -> list[Segment]:
    row = cells[:, y : y + 1]
    runs = _runs(row, np.ones(row.shape[1:], bool))
    return [Segment(text, _style(*look)) for _, _, text, *look in runs]


@lru_cache(4096)
def _colour_code(ink: int, foreground: bool, system: ColorSystem) -> str:
    return ";".join(rich_color(ink).downgrade(system).get_ansi_codes(foreground))


def changed_cells(before: Array, after: Array) -> Array:
    changed: Array = (before != after).any(0)
    # Stepping over one or two cells takes more bytes than writing them again.
    changed[:, 1:-1] |= changed[:, :-2] & changed[:, 2:]
    tails = (after[GLYPH] == WIDE_TAIL) | (before[GLYPH] == WIDE_TAIL)
    changed[:, :-1] |= changed[:, 1:] & tails[:, 1:]
    changed[:, 1:] |= changed[:, :-1] & tails[:, 1:]
    return changed


def patch(cells: Array, changed: Array, system: ColorSystem) -> str:
    """Escape sequences that redraw the changed cells, naming each colour only as it changes."""
    width = cells.shape[2]
    out, cursor = [], -1
    ink_now = paper_now = style_now = None
    for start, stop, text, ink, paper, style in _runs(cells, changed):
        y, x = divmod(start, width)
        if start != cursor or x == 0:
            same_row = cursor % width > 0 and cursor // width == y
            out.append(f"\x1b[{start - cursor}C" if same_row else f"\x1b[{y + 1};{x + 1}H")
        cursor, looks = stop, []
        if style != style_now:
            looks.append("0" + (";1" if style & BOLD else "") + (";7" if style & REVERSE else ""))
            ink_now, paper_now, style_now = None, None, style
        if paper != paper_now:
            looks.append(_colour_code(paper_now := paper, False, system))
        if ink != ink_now and (style or not text.isspace()):
            looks.append(_colour_code(ink_now := ink, True, system))
        out.append(f"\x1b[{';'.join(looks)}m{text}" if looks else text)
    return "".join(out) + "\x1b[0m" if out else ""
