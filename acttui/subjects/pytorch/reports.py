"""What the probe sends. A `Span` is where some numbers lie among the packet's samples."""

import msgspec
import numpy as np
from msgspec import Struct

from acttui.arrays import Array
from acttui.probe.link import Packet

Span = tuple[int, int]


class Training(Struct, frozen=True):
    optimizer: str = ""
    optimizer_at: str = ""
    backward_at: str = ""
    optimizers: int = 0
    optimizer_lines: tuple[str, ...] = ()
    """Where each of those that make steps was made."""
    has_seen_a_loss: bool = False
    leads: int = 0
    """How many optimizers have counted the steps, one after another."""
    led_after: int = 0
    """The last step before the latest of them took over."""
    rate: float | None = None
    rate_scale: float = 1.0
    has_a_scaler: bool = False
    is_compiled: bool = False
    processes: int = 1
    is_paused: bool = False

    @property
    def optimizers_stepping(self) -> int:
        return len(self.optimizer_lines)

    @property
    def rate_in_force(self) -> float | None:
        return None if self.rate is None else self.rate * self.rate_scale


class SiteNews(Struct, frozen=True):
    number: int
    model: str
    module: str
    producer: int
    generation: int
    units: int
    called_at: str
    made_at: str
    activation: str
    alpha: float | None
    swap: tuple[str, float] | None
    learns_alpha: bool
    is_checkpointed: bool
    is_compiled: bool
    follows: int
    """The number of the one site that it is computed from; -1 for none, and -2 for several."""
    tangle: str
    curve: tuple[Span, Span]


class Sighting(Struct, frozen=True):
    site: int
    last_step: int
    rows: int
    evidence: int
    """The rows, with an image counting as several."""
    tops: Span
    sample: Span | None
    alphas: Span | None


class WeightNews(Struct, frozen=True):
    number: int
    model: str
    name: str
    shape: tuple[int, ...]
    made_at: str
    is_used: bool
    cut_at: str
    optimizer_at: str | None
    """None if no optimizer holds it."""
    generation: int


class LossCall(Struct, frozen=True):
    step: int
    name: str
    source: str
    head: str
    head_source: str
    value: Span | None
    targets: Span
    columns: int
    are_classes: bool
    crossed_shapes: str


class Look(Struct, frozen=True):
    is_frame: bool
    first_step: int | None
    sites: list[SiteNews]
    sightings: list[Sighting]
    weights: list[WeightNews]
    loss_calls: list[LossCall]
    unseen: list[str]
    gates: int
    gradient_states: list[tuple[int, str]]
    gradient_norms: list[tuple[list[int], Span]]
    updates: list[tuple[list[int], list[int], Span, Span]]
    """Some weights, the size of each one's sample, the samples, and how the update moved them."""
    uncleared: list[tuple[str, Span]]
    were_cleared: list[Span]
    """Whether gradients that backward had made were gone by the update."""
    samples_actions: bool
    """Does it look like a reinforcement learner, whose loss says little?"""


class NotFinite(Struct, frozen=True):
    step: int
    where: str
    weight: int | None = None
    operation: str = ""


class Report(Struct, frozen=True):
    step: int
    training: Training | None = None
    look: Look | None = None
    not_finite: NotFinite | None = None
    changes: list[tuple[int, int]] = []
    """The number of each that has been made, and the step."""
    fault: str = ""
    backwards_unused: int = 0
    reached_last_step: bool = False


class Numbers:
    def __init__(self, samples: bytes) -> None:
        self._values = np.frombuffer(samples, np.float32)

    def __getitem__(self, span: Span) -> Array:
        """A copy, so that keeping it does not keep the whole packet."""
        return self._values[span[0] : span[0] + span[1]].copy()


def unpack(packet: Packet) -> tuple[Report, Array, Numbers]:
    """The report, the losses of the steps up to its own, and its samples."""
    header, losses, samples = packet
    return msgspec.convert(header, Report), np.frombuffer(losses, np.float64), Numbers(samples)
