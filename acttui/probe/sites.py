"""Places where an activation is applied, and what is kept of the values that pass them."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from .formulas import Formula
from .names import Weight

MOST_SITES = 2048
_SAMPLE_VALUES, _FEWEST_ROWS, _MOST_ROWS = 2048, 8, 64
_POSITIONS_THAT_COUNT = 8  # an image's pixels are far from independent rows
_STEPS = (0.6180339887, 0.7548776662, 0.5698402910, 0.4142135624, 0.3247179572)


@dataclass(eq=False)
class Site:
    number: int
    model: str
    module: str
    """The path of the activation's own module, if it is one."""
    producer: Weight
    units: int
    called_at: str
    made_at: str
    is_checkpointed: bool
    is_compiled: bool
    formula: Formula
    activation: str
    alpha: float | None
    learned_alpha: Weight | None = None
    swap: tuple[str, float] | None = None
    feeds_a_weight: bool = False
    is_gate: bool = False
    is_part_of_another: bool = False
    is_settled: bool = False
    """Has a whole step shown what it is for?"""
    follows: "Site | bool" = False
    """The one site that it is computed from. True is several, and False none."""
    consumers: set[Weight] = field(default_factory=set)
    """The layers that take its outputs as they are."""
    tangle: str = ""
    """Why its units cannot be replaced one by one, if they cannot."""

    # Since the last report:
    generation: int = 0
    last_step: int = 0
    tops: Tensor | None = None
    calls: int = 0
    rows: int = 0
    evidence: int = 0
    samples: list[Tensor] = field(default_factory=list)

    @property
    def squashes(self) -> bool:
        return self.activation in ("sigmoid", "tanh", "hardsigmoid")

    @property
    def is_hidden(self) -> bool:
        return self.feeds_a_weight and not (self.is_gate or self.is_part_of_another)

    def keep(self, glimpse: "Glimpse") -> None:
        if self.generation != self.producer.generation:
            self.clear()
            self.generation = self.producer.generation
        tops = glimpse.tops
        self.tops = tops if self.tops is None else torch.maximum(self.tops, tops.to(self.tops))
        self.rows += glimpse.rows
        self.evidence += glimpse.evidence
        if glimpse.sample is not None and sum(map(len, self.samples)) < sample_rows(self.units):
            self.samples.append(glimpse.sample)

    def clear(self) -> None:
        self.tops, self.samples = None, []
        self.calls = self.rows = self.evidence = 0

    def why_not_revivable(self) -> str:
        if self.tangle or self.producer.tangle:
            return self.tangle or self.producer.tangle
        if sum(site.is_hidden or site.is_gate for site in self.producer.feeds) > 1:
            return f"{self.producer.layer} feeds another activation too"
        for weight in (self.producer, *self.consumers):
            if weight.is_shared or (weight is not self.producer and len(weight.inputs) > 1):
                return f"the weights of {weight.layer} are used elsewhere too"
        return ""

    def description(self) -> dict[str, Any]:
        follows = self.follows
        return {
            "number": self.number,
            "model": self.model,
            "module": self.module,
            "producer": self.producer.number,
            "generation": self.generation,
            "units": self.units,
            "called_at": self.called_at,
            "made_at": self.made_at,
            "activation": self.activation,
            "alpha": self.alpha,
            "learns_alpha": self.learned_alpha is not None,
            "is_checkpointed": self.is_checkpointed,
            "is_compiled": self.is_compiled,
            "follows": follows.number if isinstance(follows, Site) else -1 - follows,
            "tangle": self.why_not_revivable(),
        }


@dataclass(frozen=True, slots=True)
class Glimpse:
    """One call's z, reduced where it is. It is kept only if backward comes to that call."""

    site: Site
    tops: Tensor
    """Each unit's largest z."""
    rows: int
    evidence: int
    sample: Tensor | None
    """(rows, units)."""


def sample_rows(units: int) -> int:
    return min(max(_SAMPLE_VALUES // units, _FEWEST_ROWS), _MOST_ROWS)


@lru_cache(512)
def _layout(shape: torch.Size, axis: int, device: torch.device) -> tuple[Any, ...]:
    """The other axes, the rows and their worth, and indices that spread a sample over them.

    A stride could keep to one corner of each image, or to the first token of each text.
    """
    others = [at for at in range(len(shape)) if at != axis]
    rows, positions = shape[:axis].numel(), shape[axis + 1 :].numel()
    if not axis:  # units first, and then the rows
        rows, positions = positions, 1
    wanted = min(sample_rows(shape[axis]), rows * positions)
    picks = [
        [int((pick + 0.5) * _STEPS[place % len(_STEPS)] % 1 * shape[at]) for pick in range(wanted)]
        for place, at in enumerate(others)
    ]
    with torch.inference_mode(False):
        indices = tuple(torch.tensor(it, device=device) for it in picks)
    is_whole = wanted == rows * positions
    return others, rows, rows * min(positions, _POSITIONS_THAT_COUNT), None if is_whole else indices


def glimpse(site: Site, z: Tensor, axis: int, with_sample: bool) -> Glimpse:
    # Selective checkpointing counts operations, and would find ours missing the second time.
    with torch._C._DisableTorchDispatch():
        z = z.detach()
        if z.dim() == 1:
            z, axis = z[None], -1
        axis %= z.dim()
        others, rows, evidence, indices = _layout(z.shape, axis, z.device)
        sample = None
        if with_sample:
            units_last = z.movedim(axis, -1)
            sample = units_last[indices] if indices else units_last.reshape(-1, site.units).clone()
        return Glimpse(site, z.amax(others), rows, evidence, sample)
