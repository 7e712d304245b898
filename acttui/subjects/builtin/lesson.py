"""A learner's place in a lesson. The run itself is an ordinary one, which they may steer freely."""

from functools import reduce
from typing import Literal

from acttui.scenario.changes import Event, Redraw, Revive
from acttui.scenario.in_force import InForce
from acttui.scenario.scenario import Page, Scenario
from acttui.scenario.settings import SETTINGS
from acttui.subjects.builtin.live_run import LiveRun
from acttui.train.trainer import Position, after_events

Whereabouts = Literal["coming", "paused", "measuring", "here", "working", "away"]
"""Where the run is, as seen from the page. `working` is on the page's task."""


class Lesson:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.index = scenario, 0
        self.whereabouts: Whereabouts = "coming"
        """As of the last frame, since that is what the learner's keys answer."""
        self.choice: int | None = None
        """The answer under the cursor, counting from 1."""
        self.guesses: dict[int, int] = {}
        self._furthest, self._arrived = 0, False

    @property
    def page(self) -> Page:
        return self.scenario.pages[self.index]

    @property
    def is_last_page(self) -> bool:
        return self.index == len(self.scenario.pages) - 1

    @property
    def position(self) -> Position:
        """A step's events wait until the page that hands them to the learner has been passed."""
        step, pages_left = self.page.step, self.scenario.pages[self.index :]
        waiting = any(it.step == step and (it.do or it.repair) for it in pages_left)
        return Position(
            step, after_events(self.scenario.events, step - 1 if waiting else step).made
        )

    @property
    def is_asking(self) -> bool:
        """A question is answered once, and only before the pages after it have been seen."""
        return bool(self.page.choices) and self.index >= self._furthest

    @property
    def hides_findings(self) -> bool:
        """They could give away the answer to a question about this step."""
        unseen = self.scenario.pages[max(self.index, self._furthest) :]
        return any(page.choices and page.step == self.page.step for page in unseen)

    @property
    def verdict(self) -> tuple[bool, str] | None:
        """On the first page to explain after a question: was the guess right, and the answer."""
        if self.page.do:
            return None
        for index in reversed(range(self.index)):
            page = self.scenario.pages[index]
            if page.answer and index in self.guesses:
                return self.guesses[index] == page.answer, page.choices[page.answer - 1]
            if not page.do:
                break
        return None

    def choose(self, choice: int) -> None:
        if self.is_asking and self.whereabouts == "here":
            self.choice = (choice - 1) % len(self.page.choices) + 1

    def turn_to(self, index: int) -> bool:
        """True if the way there is worth watching."""
        is_onward = index > self.index or not self._arrived
        if self.choice and index > self.index:
            self.guesses[self.index] = self.choice
        self.index, self._furthest = index, max(index, self._furthest)
        self.whereabouts, self.choice, self._arrived = "coming", None, False
        return is_onward

    def follow(self, live: LiveRun) -> None:
        self.whereabouts = self._locate(live)
        if self.whereabouts == "here" and not live.scene.reading.exact:
            self.whereabouts = "measuring"
        self._arrived |= self.whereabouts == "here"

    def _locate(self, live: LiveRun) -> Whereabouts:
        run, goal, events = live.run, self.position, self.scenario.events
        place, made = run.cursor.position, tuple(run.cursor.events_made)
        is_ours = run.scenario == self.scenario and not run.futures
        on_its_way = is_ours and made == events[: len(made)] and place <= goal
        if on_its_way and (place == goal or live.playback.state == "diverged"):
            return "here"
        if on_its_way and live.playback.goal == goal:
            return "coming" if live.playback.moving else "paused"
        at_the_task = (
            is_ours and place.step == goal.step and made[: goal.made] == events[: goal.made]
        )
        if self.page.do and at_the_task and self._keeps_to_the_task(run.cursor.in_force):
            return "working"
        return "working" if self.page.repair and self._arrived else "away"

    def _task(self) -> tuple[tuple[Event, ...], InForce]:
        """The events that the page asks the learner to make, and the settings that they lead to."""
        step, already = self.position
        events = self.scenario.events[: after_events(self.scenario.events, step).made]
        start = InForce.at_the_start(self.scenario.settings)
        return events[already:], reduce(InForce.after, events, start)

    def _keeps_to_the_task(self, in_force: InForce) -> bool:
        """Does it differ from what the page asks for only in the settings that the page names?"""
        asked, wanted = self._task()
        named = {name for event in asked for name in event.values}
        if "activation" in named:
            named.add("alpha")
        return _differences(in_force, wanted) <= named

    def task_is_done(self, live: LiveRun) -> bool:
        if not self.page.do or self._locate(live) != "working":
            return False
        (asked, wanted), cursor = self._task(), live.run.cursor
        done = cursor.events_made[self.position.made :]
        # A redraw or a revival leaves no trace in the settings, so look for the act itself.
        asked_for = {type(it) for event in asked for it in event.changes} & {Redraw, Revive}
        acts = {type(it) for event in done for it in event.changes}
        return asked_for <= acts and not _differences(cursor.in_force, wanted)


def _differences(now: InForce, wanted: InForce) -> set[str]:
    def as_meant(in_force: InForce, name: str) -> list[object]:
        """The spaces in a formula do not count."""
        return [it.replace(" ", "") if isinstance(it, str) else it for it in in_force.values(name)]

    return {name for name in SETTINGS.changeable() if as_meant(now, name) != as_meant(wanted, name)}
