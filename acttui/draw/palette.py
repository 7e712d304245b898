"""Colours. An ink is an int: 0xRRGGBB, or below zero for one of the terminal's own colours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from rich.color import Color

from acttui.arrays import Array

DEFAULT = -1
Depth = Literal["full", "256", "ansi", "mono"]


def ansi(number: int) -> int:
    return -2 - number


def rich_color(ink: int) -> Color:
    if ink >= 0:
        return Color.from_rgb(ink >> 16, ink >> 8 & 255, ink & 255)
    return Color.default() if ink == DEFAULT else Color.from_ansi(-2 - ink)


def blend(start: Array | int, end: Array | int, share: Array | float) -> Array:
    channels = [
        np.rint((start >> shift & 255) * (1 - share) + (end >> shift & 255) * share).astype(
            np.int32
        )
        << shift
        for shift in (16, 8, 0)
    ]
    return np.asarray(channels[0] | channels[1] | channels[2])


# After Okabe and Ito's set, which readers with colour blindness can tell apart.
_ON_DARK = (0x56B4E9, 0xE69F00, 0x2FC79B, 0xE08FC0, 0xF0E442, 0x7F8CFF, 0xF2703A, 0xC8CDD6)
_ON_LIGHT = (0x0072B2, 0xC77700, 0x008660, 0xB5508C, 0x847B00, 0x4B4FC4, 0xC43E00, 0x555B66)

# Among 256 colours, faded blues and greens fall together, so regions have their own.
_REGIONS_ON_DARK = (0x00005F, 0x5F5F00, 0x005F00, 0x5F005F, 0x3A3A3A, 0x005F5F, 0x5F0000, 0x262626)
_REGIONS_ON_LIGHT = (0xAFD7FF, 0xFFD7AF, 0xAFFFD7, 0xFFD7FF, 0xFFFFAF, 0xD7D7FF, 0xFFAFAF, 0xD0D0D0)


@dataclass(frozen=True)
class Palette:
    depth: Depth = "mono"
    paper: int = DEFAULT
    text: int = DEFAULT
    dim: int = DEFAULT
    faint: int = DEFAULT
    primary: int = DEFAULT
    accent: int = DEFAULT
    secondary: int = DEFAULT
    good: int = DEFAULT
    warning: int = DEFAULT
    bad: int = DEFAULT
    series: tuple[int, ...] = (DEFAULT,)

    @staticmethod
    def of_terminal() -> Palette:
        """The terminal's sixteen colours, on its own background."""
        red, green, yellow, blue, magenta, cyan = map(ansi, range(1, 7))
        inks = (cyan, yellow, magenta, green, yellow, red)
        series = (cyan, yellow, magenta, green, blue, red)
        return Palette("ansi", DEFAULT, DEFAULT, DEFAULT, ansi(8), *inks, series)

    @staticmethod
    def of_theme(depth: Depth, dark: bool, paper: int, text: int, *inks: int) -> Palette:
        """`inks` are primary, accent, secondary, good, warning and bad."""
        dim, faint = (int(blend(paper, text, share)) for share in (0.64, 0.3))
        primary, accent, secondary, good, warning, bad = inks
        series = _ON_DARK if dark else _ON_LIGHT
        return Palette(
            depth, paper, text, dim, faint, primary, accent, secondary, good, warning, bad, series
        )

    @property
    def blends(self) -> bool:
        """Can it show shades? If not, glyphs have to carry them."""
        return self.depth in ("full", "256")

    def nth(self, index: Array | int) -> Array:
        return np.asarray(np.array(self.series, np.int32)[index % len(self.series)])

    def regions(self, classes: Array, sureness: Array) -> Array:
        """Backgrounds for the classes, on which points of the same class stand out."""
        if self.depth == "full":
            return blend(self.paper, self.nth(classes), 0.1 + 0.2 * np.rint(3 * sureness) / 3)
        inks = np.array(_REGIONS_ON_DARK if self.series == _ON_DARK else _REGIONS_ON_LIGHT)
        shaded: Array = np.where(sureness < 0.15, self.paper, inks[classes % len(inks)])
        return shaded

    def faded(self, ink: int, strength: float) -> int:
        return int(blend(self.paper, ink, strength)) if self.blends else ink

    def shades(self, inks: Array | int, strength: Array, levels: int = 6) -> Array:
        """From the paper at 0 to the ink at 1, in few levels, so that few cells change a frame."""
        return blend(self.paper, inks, np.rint(np.clip(strength, 0, 1) * levels) / levels)
