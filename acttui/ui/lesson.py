"""A learner's place in a lesson. The run itself is an ordinary one, which they may steer freely."""

import re
from functools import reduce

from acttui.errors import about, unknown
from acttui.live import commands
from acttui.live.frame import Frame
from acttui.scenario.lessons import load_lesson, with_figures
from acttui.scenario.result import Expectation, Result
from acttui.scenario.scenario import Page, Scenario
from acttui.scenario.setup import INIT_KEYS, Setup
from acttui.timeline.timeline import Position
from acttui.ui.views import VIEWS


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
        self.text: str | None = None
        """The page with its figures, once the run has got there."""
        self.guesses: dict[int, int] = {}
        self.repaired = False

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
    def verdict(self) -> tuple[bool, str] | None:
        """On the first page to explain after a question: was the guess right, and the answer."""
        for index in range(self.index - 1, -1, -1) if not self.page.do else ():
            page = self.scenario.pages[index]
            if page.answer and index in self.guesses:
                return self.guesses[index] == page.answer, page.choices[page.answer - 1]
            if not page.do:
                break
        return None

    def turn_to(self, index: int) -> commands.Jump:
        forward = index >= self.index
        self.index, self.text, self.repaired = index, None, False
        return commands.Jump(0, *self.position, watched=forward)

    def is_here(self, frame: Frame) -> bool:
        return frame.position == self.position and frame.branch == 0

    def follow(self, frame: Frame, result: Result) -> bool:
        """Take note of a frame. True if the learner has done what the page asks."""
        if self.text is None and frame.state not in ("running", "seeking"):
            joined = re.sub(r"(?<!\n)\n(?!\n)", " ", self.page.text.strip()).replace("\n\n", "\n")
            self.text = with_figures(joined, result)
        if self.page.repair:
            self.repaired = self.repaired or all(meets(result, goal) for goal in self.goals)
        return self.text is not None and self.page.do and self._has_done(frame)

    def _has_done(self, frame: Frame) -> bool:
        step, already = self.position
        events = [it for it in self.scenario.events if it.step <= step]
        made = frame.changes[already : frame.position.made]
        if frame.position.step != step or not made:
            return False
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
