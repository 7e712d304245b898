"""Branches of a run, and the checkpoints that make any step on them quick to reach."""

from bisect import bisect_right
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from acttui.errors import InputError
from acttui.observe.history import History
from acttui.scenario.setup import Change, Setup
from acttui.train.trainer import Snapshot, Trainer

MAX_BRANCHES = 1000
CHECKPOINT_BYTES = 128_000_000
_MOST_CHECKPOINTS = 512


class Position(NamedTuple):
    step: int
    made: int
    """How many of the branch's changes have been made."""


START = Position(0, 0)


@dataclass
class Branch:
    number: int
    parent: int | None
    start: Position
    """Where it leaves its parent."""
    end: Position
    """The furthest that it has been trained."""
    changes: list[Change]
    """All of them from step 0, with a scenario's events still to come. Only ever appended to."""
    history: History
    diverges: bool = False
    is_fixed: bool = False
    """A lesson's own branch is never added to, so its pages can always go back to it."""

    def after_changes(self, step: int) -> Position:
        return Position(step, bisect_right(self.changes, step, key=lambda change: change.step))

    def has(self, place: Position) -> bool:
        return (
            self.after_changes(place.step - 1).made
            <= place.made
            <= self.after_changes(place.step).made
        )

    def passes_through(self, other: "Branch", place: Position) -> bool:
        """Is `place` on the other branch also a moment of this one?"""
        following = self.changes[place.made : place.made + 1]
        return all(change.step >= place.step for change in following) and (
            other is self or self.changes[: place.made] == other.changes[: place.made]
        )


@dataclass(frozen=True)
class Checkpoint:
    branch: int
    position: Position
    snapshot: Snapshot


class Timeline:
    def __init__(self, setup: Setup, origin: Snapshot, branches: list[Branch]) -> None:
        self.initial_setup, self.branches = setup, branches
        self.origin = Checkpoint(0, START, origin)
        self._capacity = min(_MOST_CHECKPOINTS, CHECKPOINT_BYTES // origin.state.nbytes)
        self._spacing = 64
        self._checkpoints: dict[tuple[int, int], Checkpoint] = {}

    def checkpoints(self) -> list[Checkpoint]:
        return list(self._checkpoints.values())

    def setup_at(self, branch: Branch, made: int) -> Setup:
        return reduce(Setup.after, branch.changes[:made], self.initial_setup)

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

    def fork(self, parent: Branch, place: Position, changes: list[Change]) -> Branch:
        """A branch that makes `changes` at `place`. Events that have never played still will."""
        if len(self.branches) >= MAX_BRANCHES:
            raise InputError(f"this run has {MAX_BRANCHES:,} branches, the limit; start another")
        own = parent.changes[: place.made] + changes
        setup = reduce(Setup.after, own, self.initial_setup)
        for event in parent.changes[parent.end.made :]:
            if event.step > place.step:
                with suppress(InputError):  # such as an α for an activation that is now tanh
                    setup = setup.after(event)
                    own.append(event)
        history = parent.history.until(place.step)
        self.branches.append(Branch(len(self.branches), parent.number, place, place, own, history))
        return self.branches[-1]


def leads_to(source: Branch, place: Position, branch: Branch, goal: Position) -> bool:
    return (
        place.step <= goal.step and place.made <= goal.made and branch.passes_through(source, place)
    )


class Runner:
    """A trainer that stands somewhere on a branch."""

    def __init__(self, timeline: Timeline, trainer: Trainer, branch: Branch, made: int = 0) -> None:
        self.timeline, self.trainer, self.branch, self._made = timeline, trainer, branch, made

    @property
    def position(self) -> Position:
        return Position(self.trainer.step, self._made)

    @property
    def made(self) -> list[Change]:
        return self.branch.changes[: self._made]

    @property
    def due(self) -> Change | None:
        """The branch's next change, if this is its step."""
        waiting = self.branch.changes[self._made : self._made + 1]
        return waiting[0] if waiting and waiting[0].step == self.trainer.step else None

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.branch.number, self.position, self.trainer.snapshot())

    def restore(self, checkpoint: Checkpoint, branch: Branch) -> None:
        self.branch, self._made = branch, checkpoint.position.made
        self.trainer.restore(checkpoint.snapshot, self.timeline.setup_at(branch, self._made))

    def head_for(self, branch: Branch, goal: Position, *, skip_ahead: bool = True) -> None:
        """Get onto `branch`, at or before `goal`. `stride` covers the rest of the way."""
        nearest = self.timeline.nearest(branch, goal)
        on_the_way = leads_to(self.branch, self.position, branch, goal)
        if not on_the_way or (skip_ahead and nearest.position > self.position):
            self.restore(nearest, branch)
        self.branch = branch
        self.trainer.diverged.clear()

    def stride(self, goal: Position, most: int) -> None:
        """Make the change that is due, or else up to `most` updates, towards `goal`."""
        branch, trainer = self.branch, self.trainer
        if self.due and self._made < goal.made:
            trainer.apply(self.due)
            self._made += 1
        else:
            stop = min(
                [goal.step, *(it.step for it in branch.changes[self._made : self._made + 1])]
            )
            branch.history.losses.add(trainer.step, trainer.advance(min(most, stop - trainer.step)))
            if self.timeline.wants_checkpoint(branch.number, trainer.step):
                self.timeline.keep([self.checkpoint()])
        if self.position > branch.end or trainer.stopped:
            branch.end, branch.diverges = self.position, trainer.stopped

    def reached(self, goal: Position) -> bool:
        return self.position >= goal or self.trainer.stopped

    def run_to(self, goal: Position) -> None:
        while not self.reached(goal):
            self.stride(goal, goal.step)

    def recall_divergence(self) -> None:
        """At the end of a branch that diverged, try the step again, which shows where it fails."""
        if self.branch.diverges and self.position == self.branch.end and not self.trainer.stopped:
            self.trainer.advance(1)

    def steer(self, changes: list[Change]) -> None:
        """Make changes here. Where the branch already has a future, that starts a new one."""
        branch, here = self.branch, self.position
        if not changes or branch.changes[here.made : here.made + len(changes)] != changes:
            at_its_end = here >= branch.end and here.made == len(branch.changes)
            if changes and at_its_end and not branch.is_fixed:
                branch.changes += changes
            else:
                self.branch = self.timeline.fork(branch, here, changes)
        self.trainer.diverged.clear()
        self.run_to(Position(here.step, here.made + len(changes)))
