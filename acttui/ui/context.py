"""What a view draws from: the latest frame, and what the user has chosen to look at."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from acttui.live.frame import Frame, Opened
from acttui.live.probes import Probe

T = TypeVar("T")


@dataclass
class Selection:
    view: str = "overview"
    layer: int | None = None
    """The hidden layer that keys act on, counting from 1. None is every layer."""
    item: int = 0
    """The chosen unit or example."""
    row: int | None = None
    """The chosen row of a list. None until the user has moved."""
    log_loss: bool = True


@dataclass
class Context:
    run: Opened
    frame: Frame
    chosen: Selection
    plain: bool = False
    """Is the font one without braille?"""
    asked: set[Probe[Any]] = field(default_factory=set)
    on_enter: str | None = None
    """The action that a view gives to the enter key."""

    def ask(self, probe: Probe[T]) -> T | None:
        """What the probe saw, or None until the worker has been asked for it."""
        self.asked.add(probe)
        seen: T | None = self.frame.seen.get(probe)
        return seen

    @property
    def complete(self) -> bool:
        return self.asked <= self.frame.seen.keys()

    @property
    def shown_layer(self) -> int:
        """The index of the layer for views that show one."""
        return (self.chosen.layer or 1) - 1

    @property
    def regression(self) -> bool:
        return self.run.data.task == "regression"

    @property
    def about(self) -> str:
        """What goes before a figure that is estimated from a sample."""
        return "" if self.frame.reading.exact else "≈"


def bound(count: int, exact: bool) -> str:
    """A count of dead or inactive units. From a sample, it is an upper bound."""
    return str(count) if exact or not count else f"≤{count}"


def window(total: int, room: int, focus: int) -> range:
    """The page of a list that holds `focus`."""
    room = max(room, 1)
    start = max(min(focus // room * room, total - room), 0)
    return range(start, min(start + room, total))
