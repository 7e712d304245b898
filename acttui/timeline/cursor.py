"""A trainer that stands somewhere on a timeline."""

from acttui.data.dataset import Dataset
from acttui.net.layers.base import Named
from acttui.net.network import Network
from acttui.observe.history import History
from acttui.scenario.changes import Event
from acttui.scenario.scenario import Scenario
from acttui.timeline.timeline import Branch, Checkpoint, Timeline, leads_to
from acttui.train.trainer import START, Position, Trainer, before_events


class Cursor(Trainer):
    def __init__(
        self,
        scenario: Scenario,
        data: Dataset,
        start: Named | None = None,
        timeline: Timeline | None = None,
    ) -> None:
        """It stands at the start of the `timeline`, or of a new one."""
        super().__init__(scenario, data, start=start)
        self._scenario = scenario
        if timeline is None:
            history = History.empty(scenario.settings.hidden)
            trunk = Branch(0, None, START, START, list(scenario.events), history)
            trunk.is_fixed = bool(scenario.pages)
            timeline = Timeline(self.initial, self.state.snapshot(), [trunk])
        self.timeline = timeline
        self.follow(timeline.branches[0])

    def follow(self, branch: Branch) -> None:
        """Go on along a branch that passes through here."""
        self.branch, self.events, self.losses = branch, branch.events, branch.history.losses
        self.checks = branch.history.checks

    def twin(self) -> Cursor:
        """Another on the same timeline, at its start."""
        return Cursor(self._scenario, self.data, self.start, self.timeline)

    def network_at_check(self, step: int, member: int = 0) -> Network:
        """It may have been made on another branch, or by another process, so go back to it."""
        twin, goal = self.twin(), before_events(self.events, step)
        twin.head_for(self.branch, goal)
        twin.run_to(goal)
        return twin.network()

    def checkpoint(self, is_kept: bool = True) -> Checkpoint:
        return Checkpoint(self.branch.number, self.position, self.state.snapshot(is_kept))

    def go_to(self, checkpoint: Checkpoint, branch: Branch) -> None:
        self.follow(branch)
        self.made = checkpoint.position.made
        self.restore(checkpoint.snapshot, self.timeline.in_force_at(branch, self.made))

    def head_for(self, branch: Branch, goal: Position, *, skip_ahead: bool = True) -> None:
        """Get onto `branch`, at or before `goal`. `stride` covers the rest of the way."""
        nearest = self.timeline.nearest(branch, goal)
        on_the_way = leads_to(self.branch, self.position, branch, goal)
        if not on_the_way or (skip_ahead and nearest.position > self.position):
            self.go_to(nearest, branch)
        self.follow(branch)
        self.diverged.clear()

    def stride(self, goal: Position) -> None:
        super().stride(goal)
        if self.timeline.wants_checkpoint(self.branch.number, self.step):
            self.timeline.keep([self.checkpoint()])
        if self.position > self.branch.end or self.stopped:
            self.branch.end, self.branch.diverges = self.position, self.stopped

    def recall_divergence(self) -> None:
        """At the end of a branch that diverged, try the step again, which shows where it fails."""
        if self.branch.diverges and self.position == self.branch.end and not self.stopped:
            self.advance(1)

    def steer(self, event: Event) -> None:
        """Make an event here. Where the branch already has a future, that starts a new one."""
        self.checked(event)
        branch, here, due = self.branch, self.position, self.due
        is_due = due and (due.changes, due.layer) == (event.changes, event.layer)
        if not is_due:
            at_its_end = here >= branch.end and here.made == len(branch.events)
            if at_its_end and not branch.is_fixed:
                branch.events.append(event)
            else:
                self.follow(self.timeline.fork(branch, here, [event]))
        self.diverged.clear()
        self.run_to(Position(here.step, here.made + 1))

    def leave_undone_events(self) -> None:
        """Going on from just before an event means going on without it."""
        if self.due:
            self.follow(self.timeline.fork(self.branch, self.position, []))
            self.diverged.clear()

    def fork(self, checkpoint: Checkpoint, parent: Branch, events: list[Event]) -> None:
        """Go to a checkpoint on the way of `parent`, and make `events` there on a new branch."""
        step, made = checkpoint.position
        self.go_to(checkpoint, self.timeline.fork(parent, checkpoint.position, events))
        self.run_to(Position(step, made + len(events)))
