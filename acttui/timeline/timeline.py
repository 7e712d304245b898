"""Branches of a run, and the checkpoints that make any step on them quick to reach."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from acttui.errors import InputError
from acttui.observe.history import History
from acttui.scenario.changes import Event
from acttui.scenario.in_force import InForce
from acttui.train.state import Snapshot
from acttui.train.trainer import START, Position, after_events, before_events

MAX_BRANCHES = 1000
CHECKPOINT_BYTES = 128_000_000
_MOST_CHECKPOINTS = 512


@dataclass
class Branch:
    number: int
    parent: int | None
    start: Position
    """Where it leaves its parent."""
    end: Position
    """The furthest that it has been trained."""
    events: list[Event]
    """All of them from step 0, with a scenario's events still to come. Only ever appended to."""
    history: History
    diverges: bool = False
    is_fixed: bool = False
    """A lesson's own branch is never added to, so its pages can always go back to it."""

    def after_events(self, step: int) -> Position:
        return after_events(self.events, step)

    def has(self, place: Position) -> bool:
        before, after = self.after_events(place.step - 1), self.after_events(place.step)
        return before.made <= place.made <= after.made

    def passes_through(self, other: Branch, place: Position) -> bool:
        """Is `place` on the other branch also a moment of this one?"""
        following = self.events[place.made : place.made + 1]
        return all(event.step >= place.step for event in following) and (
            other is self or self.events[: place.made] == other.events[: place.made]
        )


@dataclass(frozen=True)
class Checkpoint:
    branch: int
    position: Position
    snapshot: Snapshot


class Timeline:
    def __init__(self, in_force: InForce, origin: Snapshot, branches: list[Branch]) -> None:
        self.initial, self.branches = in_force, branches
        self.origin = Checkpoint(0, START, origin)
        self._capacity = min(_MOST_CHECKPOINTS, CHECKPOINT_BYTES // origin.buffer.nbytes)
        self._spacing = 64
        self._checkpoints: dict[tuple[int, int], Checkpoint] = {}

    def checkpoints(self) -> list[Checkpoint]:
        return list(self._checkpoints.values())

    def in_force_at(self, branch: Branch, made: int) -> InForce:
        return reduce(InForce.after, branch.events[:made], self.initial)

    def wants_checkpoint(self, branch: int, step: int) -> bool:
        """Each branch keeps one for each stretch of steps after the one that it began in."""
        stretch = step // self._spacing
        began = self.branches[branch].start.step // self._spacing
        return self._capacity > 0 and stretch > began and (branch, stretch) not in self._checkpoints

    def keep(self, checkpoints: Iterable[Checkpoint]) -> None:
        for checkpoint in checkpoints:
            if self.wants_checkpoint(checkpoint.branch, checkpoint.position.step):
                stretch = checkpoint.position.step // self._spacing
                self._checkpoints[checkpoint.branch, stretch] = checkpoint
        if len(self._checkpoints) > self._capacity:
            held, self._checkpoints = self.checkpoints(), {}
            self._spacing *= 2
            self.keep(sorted(held, key=lambda checkpoint: checkpoint.position))

    def nearest(self, branch: Branch, goal: Position) -> Checkpoint:
        """The latest checkpoint on the way to `goal`, short of skipping untrained steps."""
        goal = min(goal, branch.end)
        for it in sorted(self.checkpoints(), key=lambda it: it.position, reverse=True):
            if leads_to(self.branches[it.branch], it.position, branch, goal):
                return it
        return self.origin

    def parting(self, one: Branch, other: Branch) -> int:
        """The last step that two branches share."""
        ours, theirs = self._departures(one), self._departures(other)
        shared = max(ours.keys() & theirs.keys())
        return int(min(ours[shared], theirs[shared]))

    def _departures(self, branch: Branch) -> dict[int, float]:
        """For each ancestor, the step at which this line leaves it."""
        left: dict[int, float] = {branch.number: math.inf}
        while branch.parent is not None:
            left[branch.parent] = min(left[branch.number], branch.start.step)
            branch = self.branches[branch.parent]
        return left

    def fork(
        self, parent: Branch, place: Position, events: list[Event], only: bool = False
    ) -> Branch:
        """A branch that makes `events` at `place`, and unless `only`, those yet to play."""
        if len(self.branches) >= MAX_BRANCHES:
            raise InputError(f"this run has {MAX_BRANCHES:,} branches, the limit; start another")
        own = parent.events[: place.made] + events
        in_force = reduce(InForce.after, own, self.initial)
        for event in parent.events[parent.end.made :]:
            if event.step > place.step and not only:
                with suppress(InputError):  # such as an α for an activation that is now tanh
                    in_force = in_force.after(event)
                    own.append(event)
        history = parent.history.until(place.step)
        if place == before_events(own, place.step):  # it may have been for a change now left out
            history.checks.figures.pop(place.step, None)
        self.branches.append(Branch(len(self.branches), parent.number, place, place, own, history))
        return self.branches[-1]


def leads_to(source: Branch, place: Position, branch: Branch, goal: Position) -> bool:
    return (
        place.step <= goal.step and place.made <= goal.made and branch.passes_through(source, place)
    )
