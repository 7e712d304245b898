"""Marks hand-ins against the teacher's lesson, by replaying each repair."""

import time
from collections.abc import Generator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from pathlib import Path

from acttui.crew import usable_cores
from acttui.data.dataset import Dataset
from acttui.errors import InputError, about
from acttui.observe.history import History
from acttui.processes import training_pool
from acttui.scenario.hand_in import HandIn, Repair, read_hand_in
from acttui.scenario.lessons import parts_of, questions, repairs
from acttui.scenario.scenario import Scenario
from acttui.train.judge import judged, make_result
from acttui.train.length import planned
from acttui.train.repairs import as_scenario, meets
from acttui.train.replay import scenario_data
from acttui.train.trainer import Position, Trainer, after_events

_MOST_SECONDS, _STEPS_AT_ONCE = 120, 32
_WORTH_A_PROCESS = 10
# Another machine rounds otherwise, so a goal that was only just met may be met a little later.
_GRACE = (0, 0.02, 0.05, 0.1)


@dataclass(frozen=True)
class Marks:
    file: str
    score: int
    out_of: int
    status: str
    """`marked`; or `refused` if it is damaged, or is not as the dashboard would have written it."""
    note: str = ""
    points: dict[str, str] = field(default_factory=dict)
    """For each question and repair: right, wrong or missing."""
    name: str = ""


class Grader:
    def __init__(self, lesson: Scenario) -> None:
        self._parts = parts_of(lesson)
        if any(part.is_handout for part in self._parts):
            raise InputError(f"{lesson.origin} is a handout, with no answers; give your own file")
        self._to_repair: dict[int, tuple[Scenario, Dataset]] = {}
        for number, part in enumerate(self._parts, 1):
            if repairs(part):
                data = scenario_data(part)
                self._to_repair[number] = planned(part, data), data
        self.names: dict[tuple[str, int, int], str] = {}
        """Such as `question 2`, counting through the whole lesson."""
        for what, pages in (("question", questions), ("repair", repairs)):
            numbered = enumerate(self._parts, 1)
            places = [(at, it + 1) for at, part in numbered for it in range(len(pages(part)))]
            self.names |= {(what, *it): f"{what} {at}" for at, it in enumerate(places, 1)}
        if not self.names:
            raise InputError(f"{lesson.origin} has no question and no repair to mark")

    def mark_all(self, paths: list[Path]) -> Generator[Marks]:
        """In order, and on every core if there are many repairs to replay."""
        cores = min(usable_cores(), len(paths) // _WORTH_A_PROCESS)
        if cores < 2 or not self._to_repair:
            yield from map(self.mark, paths)
            return
        pool = training_pool(cores, _receive, self)
        try:
            yield from pool.map(_mark, paths)
        except BrokenExecutor:
            raise InputError("a marking process was killed; perhaps memory ran out") from None
        finally:
            pool.shutdown(cancel_futures=True)

    def mark(self, path: Path) -> Marks:
        try:
            with about(None):
                if path.is_symlink():
                    raise InputError("it is a link to another file")
                work = read_hand_in(path, self._parts)
                points = self._points(work)
        except InputError as error:
            return Marks(str(path), 0, len(self.names), "refused", str(error))
        score = sum(it == "right" for it in points.values())
        return Marks(str(path), score, len(self.names), "marked", "", points, work.name)

    def _points(self, work: HandIn) -> dict[str, str]:
        points, deadline = (
            dict.fromkeys(self.names.values(), "missing"),
            time.monotonic() + _MOST_SECONDS,
        )
        for answer in work.answer:
            is_right = answer.is_right(self._parts)
            points[self.names["question", answer.part, answer.number]] = _word(is_right)
        for repair in work.repair:
            name = self.names["repair", repair.part, repair.number]
            part, data = self._to_repair[repair.part]
            with about(name):
                points[name] = _word(_works(part, data, repair, deadline))
        return points


_grader: Grader


def _receive(grader: Grader) -> None:
    global _grader
    _grader = grader


def _mark(path: Path) -> Marks:
    return _grader.mark(path)


def _word(is_right: bool) -> str:
    return "right" if is_right else "wrong"


def _works(part: Scenario, data: Dataset, repair: Repair, deadline: float) -> bool:
    scenario = as_scenario(part, repair, data)
    trainer = Trainer(scenario, data)
    history = History.empty(scenario.settings.hidden, trainer.losses, trainer.checks)
    for grace in _GRACE:
        goal = after_events(scenario.events, round(repair.steps * (1 + grace)))
        while not trainer.reached(goal):
            if time.monotonic() > deadline:
                raise InputError(f"it takes over {_MOST_SECONDS} s to replay")
            trainer.stride(Position(min(goal.step, trainer.step + _STEPS_AT_ONCE), goal.made))
        case, findings = judged(trainer, history, is_final=trainer.step == part.settings.steps)
        result = make_result(scenario.name, case, findings, scenario.settings.seed)
        if all(meets(result, it) for it in part.goals):
            return True
    return False
