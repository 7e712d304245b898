"""The one description of a setting. The header, the keys, the form and help all follow from it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from acttui.errors import InputError, about, unknown
from acttui.protocol.kinds import Kind, split_at_commas
from acttui.text import listing, quoted

Scope = Literal["run", "network", "layer"]


class ControlKey(Struct, frozen=True):
    keys: str
    """Separated by spaces, the usual one first."""
    help: str
    direction: Literal[-1, 0, 1] = 0
    value: str | None = None
    """What the key sets, if it does not step in a `direction`."""


class Badge(Struct, frozen=True):
    """How a setting stands in the header."""

    place: int
    label: str
    only_if_unusual: bool = False
    label_goes: int | None = None
    """Where room is short, labels are left off in this order."""
    is_measured: bool = False
    """Training may move it, so it is shown rounded, and as a range over the layers."""
    zero_means: str = "0"


@dataclass(frozen=True, eq=False)
class Control:
    name: str
    kind: Kind
    help: str
    scope: Scope = "network"
    """`run` is fixed for a run. The others can change mid-run: for all layers, or for any one."""
    default: Any = None
    section: str = ""
    called: str = ""
    """In a sentence, if its name will not do."""
    aliases: tuple[str, ...] = ()
    keys: tuple[ControlKey, ...] = ()
    ladder: tuple[float, ...] = ()
    """The numbers that its keys step through."""
    badge: Badge | None = None
    form_place: int | None = None
    redraws: bool = False
    suggestions: tuple[str, ...] = ()

    def key_for(self, direction: int = 0, value: object = None) -> str | None:
        fitting = (it for it in self.keys if (it.direction, it.value) == (direction, value))
        return next((it.keys.split()[0] for it in fitting), None)

    def stepped(self, now: Any, direction: int) -> Any:
        """The value after, or before, `now`."""
        if choices := self.kind.choices:
            place = choices.index(now) + direction if now in choices else min(direction, 0)
            return choices[place % len(choices)]
        return next_rung(self.ladder, now, direction, self.called or self.name)


def badges(controls: Iterable[Control]) -> list[tuple[Badge, Control]]:
    """Those that stand in the header, in its order."""
    return sorted(((it.badge, it) for it in controls if it.badge), key=lambda pair: pair[0].place)


def next_rung(ladder: Sequence[float], now: float, direction: int, name: str) -> float:
    for rung in ladder[::direction]:
        if (rung - now) * direction > 0:
            return float(rung)
    raise InputError(f"{name} is at the {'top' if direction > 0 else 'bottom'} of its range")


class Controls(dict[str, Control]):
    """Controls by name, and the ways in which people give their values."""

    def __init__(self, controls: Iterable[Control], fixed: Iterable[str] = ()) -> None:
        """`fixed` names settings that exist, but cannot be given here."""
        super().__init__((control.name, control) for control in controls)
        self._fixed = set(fixed)

    def changeable(self) -> Controls:
        fixed = [it.name for it in self.values() if it.scope == "run"]
        return Controls((it for it in self.values() if it.scope != "run"), fixed)

    def find(self, key: str) -> Control:
        """Takes `lr`, `train.lr` and `learning-rate`."""
        section, _, name = key.strip().replace("-", "_").rpartition(".")
        for control in self.values():
            if name in (control.name, *control.aliases) and section in ("", control.section):
                return control
        if name in self._fixed:
            raise InputError(f"{name} cannot change mid-run; these can: {listing(list(self), 20)}")
        raise unknown("setting", key, self)

    def checked(self, values: Mapping[str, object]) -> dict[str, Any]:
        pairs = [(self.find(key), value) for key, value in values.items()]
        return {it.name: it.kind.checked(it.name, value) for it, value in pairs}

    def parse(self, assignments: Iterable[str]) -> dict[str, Any]:
        pairs = [self._split(text) for text in assignments]
        return {it.name: it.kind.parsed(it.name, text) for it, text in pairs}

    def parse_line(self, line: str) -> dict[str, Any]:
        """The `:` line: `activation=elu lr=3e-3`. Each value runs up to the next key."""
        return self.parse(re.split(r"[\s,;]+(?=[\w.-]+\s*=(?!=))", line.strip()))

    def parse_choices(self, text: str) -> tuple[str, list[Any]]:
        """KEY=A,B: several values for one setting. Lists go in brackets: hidden=[8],[8,8]."""
        control, values = self._split(text)
        with about(control.name):
            items = [item for item in split_at_commas(values) if item.strip()]
            if not items:
                raise InputError("give the values to try, separated by commas")
        parsed = (control.kind.parsed(control.name, item) for item in items)
        return control.name, list(dict.fromkeys(parsed))

    def _split(self, text: str) -> tuple[Control, str]:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{quoted(text)} is not KEY=VALUE, such as lr=0.01")
        return self.find(key), value
