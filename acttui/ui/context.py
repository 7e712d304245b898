"""What a view draws from: the latest frame, and what the user has chosen to look at."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from rich.cells import cell_len

from acttui.arrays import Array
from acttui.draw.canvas import clipped
from acttui.draw.palette import Palette
from acttui.protocol.frame import Frame
from acttui.protocol.messages import Opened
from acttui.protocol.probes import Point, Probe
from acttui.protocol.run_info import DataInfo
from acttui.text import estimate_mark
from acttui.ui.network.pointer import Pointer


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
    shows_score: bool = False
    draft: str = ""
    """A formula that is being typed."""
    pinned: tuple[str, ...] = ("tanh", "elu")
    """Activations that the gallery keeps drawn."""
    zoom: str | None = None
    """The panel that fills the screen."""
    pointer: Pointer = field(default_factory=Pointer)
    moved: dict[int, float] = field(default_factory=dict)
    """Inputs of the chosen example that the user has changed."""
    logits: tuple[float, ...] = ()
    """Typed ones, which the output view shows in place of the example's."""

    @property
    def point(self) -> Point:
        return Point(self.item, tuple(self.moved.items()))

    def shown_view(self, frame: Frame) -> str:
        return "overview" if frame.repair else "layer" if self.draft else self.view


@dataclass
class Context:
    run: Opened
    keys: Collection[str]
    """The names of those that the subject's offers give a meaning."""
    frame: Frame
    seen: Mapping[Probe[Any], Any]
    chosen: Selection
    palette: Palette
    plain: bool = False
    """Is the font one without braille?"""
    asked: set[Probe[Any]] = field(default_factory=set)
    on_enter: str | None = None
    """The action that a view gives to the enter key."""
    listed: list[str] = field(default_factory=list)
    """The activations in the gallery's rows."""
    panels: list[str] = field(default_factory=list)
    """Those that can be zoomed."""
    example: tuple[Array, Array] | None = None
    """If it is on a map: the example's inputs, and the map's edges."""

    @property
    def takes_enter(self) -> bool:
        """A lesson keeps that key, unless the user has opened the gallery to choose from it."""
        return bool(self.listed) and not (self.frame.card and self.frame.card.view == "gallery")

    def input_name(self, index: int, width: int) -> str:
        """A category gives up its column's name first, since its neighbours share that."""
        name = self.data.input_name(index)
        return clipped(name if cell_len(name) <= width else name.rpartition(" = ")[2], width)

    def colour_of[Labels: (int, Array)](self, labels: Labels) -> Labels:
        """Of two classes, the second has the colour of positive values, like its logit."""
        return (
            1 - labels
            if len(self.data.classes) == 2 and self.run.info.sizes[-1:] == (1,)
            else labels
        )

    def ask[T](self, probe: Probe[T]) -> T | None:
        """What the probe saw, or None until the subject has answered it, if it ever does."""
        if self.run.can(type(probe)):
            self.asked.add(probe)
        seen: T | None = self.seen.get(probe)
        return seen

    def no_layers(self, text: str) -> str:
        """`text` is for a network that is all there is, and can be given some."""
        if self.run.has_control("hidden"):
            return f"{text} e adds some."
        return "No hidden activation has been seen." + self.if_key("5", " View 5 has the weights.")

    def if_key(self, key: str, hint: str) -> str:
        return hint if key in self.keys else ""

    @property
    def complete(self) -> bool:
        return self.asked <= self.seen.keys()

    @property
    def shown_layer(self) -> int:
        """The index of the layer for views that show one."""
        return (self.chosen.layer or 1) - 1

    @property
    def data(self) -> DataInfo:
        return self.run.info.data

    @property
    def regression(self) -> bool:
        return not self.data.classes

    @property
    def about(self) -> str:
        return estimate_mark(self.frame.reading.exact)

    def about_norms(self, exact: bool) -> str:
        """A sample's noise adds to the length of a gradient, and near a minimum is most of it."""
        is_of_a_fixed_set = self.frame.reading.measured_at is None
        return "≲" if is_of_a_fixed_set and not exact else estimate_mark(exact)

    def count(self, units: int) -> str:
        """Of dead or inactive units. Where rows stream past, a sample's is no bound."""
        reading = self.frame.reading
        if reading.measured_at is None:
            return bound(units, reading.exact)
        return f"≈{units}" if units else "0"


def bound(count: int, exact: bool) -> str:
    """A count of dead or inactive units. From a sample, it is an upper bound."""
    return str(count) if exact or not count else f"≤{count}"


def window(total: int, room: int, focus: int) -> range:
    """The page of a list that holds `focus`."""
    room = max(room, 1)
    start = max(min(focus // room * room, total - room), 0)
    return range(start, min(start + room, total))


def extent_text(shown: range, total: int) -> str:
    """Nothing, if all are shown."""
    return f"{shown.start + 1}–{shown.stop} of {total}" if len(shown) < total else ""
