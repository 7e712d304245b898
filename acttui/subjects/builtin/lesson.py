"""A learner's place in a lesson. The run itself is an ordinary one, which they may steer freely."""

import math
from functools import reduce
from typing import Literal

from acttui.errors import InputError
from acttui.protocol.commands import Command, Fix, Nudge, NudgeWeight, SetWeights, Steer, WhatIf
from acttui.scenario.changes import Event, Redraw, Revive
from acttui.scenario.in_force import InForce
from acttui.scenario.scenario import Page, Scenario
from acttui.scenario.settings import SETTINGS
from acttui.subjects.builtin.live_run import LiveRun
from acttui.train.trainer import Position, after_events

Whereabouts = Literal["coming", "paused", "measuring", "here", "working", "away"]
"""Where the run is, as seen from the page. `working` is on the page's task."""


class Lesson:
    """One part of one, which has a run of its own."""

    def __init__(self, scenario: Scenario, part: int = 0, must_answer: bool = False) -> None:
        self.scenario, self.part, self.must_answer, self.index = scenario, part, must_answer, 0
        self.whereabouts: Whereabouts = "coming"
        """As of the last frame, since that is what the learner's keys answer."""
        self.choice: int | None = None
        """The answer under the cursor, counting from 1."""
        self.guesses: dict[int, int] = {}
        self.furthest, self._arrived = 0, False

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
        is_new = self.index >= self.furthest and self.index not in self.guesses
        return bool(self.page.choices) and is_new

    @property
    def place_of_repair(self) -> tuple[int, int]:
        """The part's number, and that of this page among its repairs."""
        return self.part + 1, sum(page.repair for page in self.scenario.pages[: self.index + 1])

    @property
    def hides_findings(self) -> str:
        """Why, if it does. They could give away the answer to a question about this step."""
        if self.scenario.hide_findings:
            return "This lesson hides the findings."
        unseen = self.scenario.pages[max(self.index, self.furthest) :]
        is_to_come = any(page.choices and page.step == self.page.step for page in unseen)
        return "Findings are hidden until you have made your prediction." if is_to_come else ""

    def check_allowed(self, command: Command) -> None:
        scenario, names = self.scenario, []
        match command:
            case Steer(values):
                names = list(values)
            case Nudge(setting) | WhatIf(setting):
                names = [setting]
            case SetWeights() | NudgeWeight():
                names = ["edit"]
            case Fix() if scenario.lock or scenario.hide_findings or scenario.is_handout:
                raise InputError("in this lesson the cure is yours to find")
            case Fix() if self.hides_findings:
                raise InputError("first make your prediction")
        if name := next((it for it in names if it in scenario.lock), None):
            raise InputError(f"this lesson locks {'the weights' if name == 'edit' else name}")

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

    def answer(self) -> None:
        """On leaving a page."""
        if self.is_asking and self.choice:
            self.guesses[self.index] = self.choice
        elif self.is_asking and self.must_answer:
            raise InputError("first choose an answer with `tab`; your first one stands")

    def take_up(self) -> None:
        """It has been here before, in a run that was saved."""
        self._arrived = True

    def turn_to(self, index: int) -> bool:
        """True if the way there is worth watching."""
        is_onward = index > self.index or not self._arrived
        self.index, self.furthest = index, max(index, self.furthest)
        self.whereabouts, self.choice, self._arrived = "coming", None, False
        return is_onward

    def follow(self, live: LiveRun) -> None:
        self.whereabouts = self._locate(live)
        if self.whereabouts == "here" and not live.scene.reading.exact:
            self.whereabouts = "measuring"
        self._arrived |= self.whereabouts == "here"

    def is_on_the_way(self, live: LiveRun) -> bool:
        run, made = live.run, tuple(live.run.cursor.events_made)
        is_ours = run.scenario == self.scenario and not run.futures
        is_short_of_it = live.playback.bookmark <= self.position
        return is_ours and made == self.scenario.events[: len(made)] and is_short_of_it

    def _locate(self, live: LiveRun) -> Whereabouts:
        run, goal, events = live.run, self.position, self.scenario.events
        place, made = run.cursor.position, tuple(run.cursor.events_made)
        is_ours = run.scenario == self.scenario and not run.futures
        on_its_way = self.is_on_the_way(live)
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
        matrices = cursor.network().matrices
        weights = (it for event in asked if event.edit for it in event.edit.weights)
        are_set = all(
            math.isclose(matrices[it.layer - 1][it.input - 1, it.unit - 1], it.value, abs_tol=1e-4)
            for it in weights
        )
        return are_set and asked_for <= acts and not _differences(cursor.in_force, wanted)


def _differences(now: InForce, wanted: InForce) -> set[str]:
    def as_meant(in_force: InForce, name: str) -> list[object]:
        """The spaces in a formula do not count."""
        return [it.replace(" ", "") if isinstance(it, str) else it for it in in_force.values(name)]

    return {name for name in SETTINGS.changeable() if as_meant(now, name) != as_meant(wanted, name)}
