"""Probes of the run so far: curves, changes and branches."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from acttui.arrays import Array
from acttui.live.probes import Probe
from acttui.scenario.setup import Change
from acttui.timeline.timeline import Branch, Position

if TYPE_CHECKING:
    from acttui.live.watcher import Scene

_OTHER_BRANCHES = 4


@dataclass(frozen=True)
class Curve:
    steps: Array
    train: Array
    test: Array
    dead: Array
    """(samples, layers), like those below."""
    inactive: Array
    grad_norm: Array

    @staticmethod
    def of(branch: Branch, since: int = 0) -> "Curve":
        samples = branch.history.samples
        samples = samples[np.searchsorted(samples["step"], since) :]
        return Curve(
            *(
                samples[n]
                for n in ("step", "train_loss", "test_loss", "dead", "inactive", "grad_norm")
            )
        )


@dataclass(frozen=True)
class CurvesSeen:
    current: Curve
    worst_batches: tuple[Array, Array]
    others: list[Curve]
    """The latest other branches, each from where it parts from this one."""
    futures: list[Curve]


@dataclass(frozen=True)
class Curves(Probe[CurvesSeen]):
    def take(self, scene: "Scene") -> CurvesSeen:
        session, branch = scene.session, scene.session.runner.branch
        branches = session.timeline.branches

        def forks(it: Branch) -> dict[int, float]:
            """For each ancestor, the step at which this line leaves it."""
            left: dict[int, float] = {it.number: math.inf}
            while it.parent is not None:
                left[it.parent] = min(left[it.number], it.start.step)
                it = branches[it.parent]
            return left

        def parting(other: Branch) -> int:
            ours, theirs = forks(branch), forks(other)
            shared = max(ours.keys() & theirs.keys())
            return int(min(ours[shared], theirs[shared]))

        latest = [it for it in branches if it is not branch and it.end.step > it.start.step]
        return CurvesSeen(
            Curve.of(branch),
            branch.history.losses.series()[:2],
            [Curve.of(it, parting(it)) for it in latest[-_OTHER_BRANCHES:]],
            [Curve.of(runner.branch) for runner in session.futures],
        )


@dataclass(frozen=True)
class Moment:
    """A row of the history list: a branch's start, one of its changes, or its end."""

    branch: int
    parent: int | None
    position: Position
    kind: str
    change: Change | None
    loss: float
    dead: float


@dataclass(frozen=True)
class Moments(Probe[list[Moment]]):
    def take(self, scene: "Scene") -> list[Moment]:
        moments = []
        for branch in scene.session.timeline.branches:
            # A lesson's coming events are its answers.
            last = branch.end.made if scene.session.scenario.pages else None
            own = list(enumerate(branch.changes, 1))[branch.start.made : last]
            rows = [
                (branch.start, "start", None),
                *((Position(it.step, n), "change", it) for n, it in own if n <= branch.end.made),
                (branch.end, "diverged" if branch.diverges else "end", None),
                *((Position(it.step, n), "to come", it) for n, it in own if n > branch.end.made),
            ]
            samples = branch.history.samples
            steps, losses, dead = samples["step"], samples["train_loss"], samples["dead"].sum(1)
            for position, kind, change in rows:
                # The first sample at a step is from before its changes.
                at = int(steps.searchsorted(position.step))
                known = at < len(steps) and steps[at] == position.step and samples["exact"][at]
                figures = (float(losses[at]), float(dead[at])) if known else (math.nan, math.nan)
                if kind in ("end", "diverged") and (branch.number, position) == scene.place:
                    reading = scene.reading
                    figures = reading.train.loss, sum(layer.dead for layer in reading.layers)
                moments.append(
                    Moment(branch.number, branch.parent, position, kind, change, *figures)
                )
        return moments


@dataclass(frozen=True)
class UnitTimeline(Probe[tuple[Array, Array]]):
    """Steps, and for each whether each of the layer's units was inactive."""

    layer: int

    def take(self, scene: "Scene") -> tuple[Array, Array]:
        samples, hidden = (
            scene.session.runner.branch.history.samples,
            scene.session.scenario.settings.hidden,
        )
        first, last = sum(hidden[: self.layer]), sum(hidden[: self.layer + 1])
        bits = np.unpackbits(samples["inactive_bits"][:, first // 8 : last // 8 + 1], axis=1)
        return samples["step"], bits[:, first % 8 :][:, : last - first]
