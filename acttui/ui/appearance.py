"""Themes, the palette that follows from one, and the choices that are remembered."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import msgspec
from platformdirs import user_config_path
from textual.color import Color
from textual.theme import Theme

from acttui.draw.palette import Palette
from acttui.errors import InputError
from acttui.writing import write_whole

# Blue, orange, violet, teal, yellow and a pinkish red stay apart under colour blindness.
DARK = Theme(
    "acttui-dark",
    primary="#56b4e9",
    accent="#f0a93b",
    secondary="#a795f5",
    success="#3ccfa6",
    warning="#ecdc5f",
    error="#ff5f6d",
    foreground="#dfe4ec",
    background="#0f1218",
    surface="#171b24",
    panel="#222836",
)
LIGHT = Theme(
    "acttui-light",
    primary="#0068b0",
    accent="#b86200",
    secondary="#6f52c7",
    success="#00805e",
    warning="#8a7500",
    error="#cc2440",
    foreground="#1d222b",
    background="#fbfaf7",
    surface="#f0eee9",
    panel="#e2dfd8",
    dark=False,
)


def palette_for(theme: Theme, color_system: str | None, no_color: bool) -> Palette:
    if no_color:
        return Palette()
    if theme.ansi or color_system not in ("truecolor", "256"):
        return Palette.of_terminal()
    names = (
        theme.background or ("#121212" if theme.dark else "#efefef"),
        theme.foreground or ("#e0e0e0" if theme.dark else "#1e1e1e"),
        theme.primary,
        theme.accent,
        theme.secondary,
        theme.success,
        theme.warning,
        theme.error,
    )
    return _palette(color_system == "256", theme.dark, tuple(it or theme.primary for it in names))


@lru_cache(4)
def _palette(limited: bool, dark: bool, names: tuple[str, ...]) -> Palette:
    inks = [int(Color.parse(name).hex6[1:], 16) for name in names]
    return Palette.of_theme("256" if limited else "full", dark, *inks)


def _file() -> Path:
    return user_config_path("acttui", appauthor=False) / "preferences.json"


@dataclass
class Preferences:
    theme: str = DARK.name
    plain_glyphs: bool | None = field(default=None)
    """None leaves it to the kind of terminal."""

    @property
    def plain(self) -> bool:
        return os.environ.get("TERM") == "linux" if self.plain_glyphs is None else self.plain_glyphs

    @staticmethod
    def load() -> Preferences:
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(_file().read_bytes(), type=Preferences)
        return Preferences()

    def save(self) -> None:
        with suppress(InputError):  # a read-only home only means that they are not remembered
            write_whole(_file(), msgspec.json.encode(self))
