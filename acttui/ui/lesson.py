"""A learner's place in a lesson. The run itself is an ordinary one, which they may steer freely."""

import re
from functools import reduce
from typing import Literal

from acttui.errors import about, unknown
from acttui.live import commands
from acttui.live.frame import Frame, Opened
from acttui.scenario.lessons import load_lesson, with_figures, without_figures
from acttui.scenario.result import Expectation, Result
from acttui.scenario.scenario import Page, Scenario
from acttui.scenario.settings import DATA_KEYS
from acttui.scenario.setup import INIT_KEYS, LAYER_KEYS, Setup
from acttui.timeline.timeline import Position
from acttui.ui.views import VIEWS

Whereabouts = Literal["coming", "paused", "measuring", "here", "working", "away"]
"""Where the run is, as seen from the page. `working` is on the page's task."""


def open_lesson(wanted: str) -> "Lesson":
    scenario = load_lesson(wanted)
    for place, page in enumerate(scenario.pages, 1):
        with about(f"{scenario.origin}: page {place}"):
            if page.view not in VIEWS:
                raise unknown("view", page.view, VIEWS)
    return Lesson(scenario)


class Lesson:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.index = scenario, 0
        self.whereabouts: Whereabouts = "coming"
        self.text: str | None = None
        """What of the page is true of the latest frame."""
        self.choice: int | None = None
        """The answer under the cursor, counting from 1."""
        self.guesses: dict[int, int] = {}
        self.repaired = self.on_other_data = False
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
        step, events = self.page.step, self.scenario.events
        waiting = any(
            it.step == step and (it.do or it.repair) for it in self.scenario.pages[self.index :]
        )
        return Position(step, sum(it.step < step if waiting else it.step <= step for it in events))

    @property
    def goals(self) -> list[Expectation]:
        return [it for it in self.scenario.expectations if it.step is None]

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
        for index in range(self.index - 1, -1, -1) if not self.page.do else ():
            page = self.scenario.pages[index]
            if page.answer and index in self.guesses:
                return self.guesses[index] == page.answer, page.choices[page.answer - 1]
            if not page.do:
                break
        return None

    def choose(self, choice: int) -> None:
        if self.is_asking and self.whereabouts == "here":
            self.choice = (choice - 1) % len(self.page.choices) + 1

    def turn_to(self, index: int) -> commands.Jump:
        forward = index > self.index or not self._arrived
        if self.choice and index > self.index:
            self.guesses[self.index] = self.choice
        self.index, self._furthest = index, max(index, self._furthest)
        self.whereabouts, self.text, self.choice = "coming", None, None
        self.repaired = self.on_other_data = self._arrived = False
        return commands.Jump(0, *self.position, watched=forward)

    def follow(self, run: Opened, frame: Frame, result: Result | None, caught_up: bool) -> bool:
        """Take note of a frame. True if the learner has done what the page asks."""
        self.whereabouts = self._whereabouts(run, frame, caught_up)
        if self.whereabouts == "here" and not (result and frame.reading.exact):
            self.whereabouts = "measuring"
        self._arrived |= self.whereabouts == "here"

        text = re.sub(r"(?<!\n)\n(?!\n)", " ", self.page.text.strip()).replace("\n\n", "\n")
        self.text = None
        if self.whereabouts == "here" and result:
            self.text = with_figures(text, result)
        elif self.whereabouts == "working" and self.page.do:
            self.text = without_figures(text)

        ours, theirs = self.scenario.settings, run.scenario.settings
        self.on_other_data = any(getattr(ours, it) != getattr(theirs, it) for it in DATA_KEYS)
        self.repaired = (
            self.page.repair
            and self.whereabouts == "working"
            and not self.on_other_data
            and frame.reading.exact
            and all(result and meets(result, goal) for goal in self.goals)
        )
        return caught_up and self.whereabouts == "working" and self.page.do and self._is_done(frame)

    def _whereabouts(self, run: Opened, frame: Frame, caught_up: bool) -> Whereabouts:
        step, made = goal = self.position
        events, changes = self.scenario.events, frame.changes[: frame.position.made]
        is_ours = run.scenario == self.scenario and not frame.futures
        on_its_way = is_ours and changes == events[: len(changes)] and frame.position <= goal
        if on_its_way and (frame.position == goal or frame.state == "diverged"):
            return "here"
        if not self._arrived and not caught_up:
            return "coming"
        if on_its_way and frame.goal == goal:
            return "coming" if frame.state in ("running", "seeking") else "paused"
        at_the_task = is_ours and frame.position.step == step and changes[:made] == events[:made]
        if (self.page.do and at_the_task and self._keeps_to_the_task(frame.setup)) or (
            self.page.repair and self._arrived
        ):
            return "working"
        return "away"

    def _keeps_to_the_task(self, setup: Setup) -> bool:
        """Does it differ from what the page asks for only in the settings that the page names?"""
        step, already = self.position
        events = [it for it in self.scenario.events if it.step <= step]
        wanted = reduce(Setup.after, events, Setup.initial(self.scenario.settings))
        named = {key for event in events[already:] for key in event.values}
        others = set(LAYER_KEYS) - named - ({"alpha"} if "activation" in named else set())
        return all(
            getattr(ours, key) == getattr(theirs, key)
            for ours, theirs in zip(setup.layers, wanted.layers, strict=True)
            for key in others
        )

    def _is_done(self, frame: Frame) -> bool:
        step, already = self.position
        events = [it for it in self.scenario.events if it.step <= step]
        made = frame.changes[already : frame.position.made]
        # A redraw or a revival leaves no trace in the settings, so look for the act itself.
        for acts in (INIT_KEYS, {"revive"}):
            asked, done = (
                any(it.values.keys() & acts for it in some) for some in (events[already:], made)
            )
            if asked and not done:
                return False
        return frame.setup == reduce(Setup.after, events, Setup.initial(self.scenario.settings))


def meets(result: Result, goal: Expectation) -> bool:
    return (goal.layer or 0) <= len(result.layers) and result.check(goal).passed
