"""A scenario: settings, changes and expectations. One form serves as test, lesson and recording."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from acttui.data.catalogue import BUILT_IN
from acttui.data.dataset import Dataset
from acttui.errors import InputError, about, unknown
from acttui.scenario.changes import Event
from acttui.scenario.in_force import InForce
from acttui.scenario.result import LAYER_METRICS, METRICS, Expectation
from acttui.scenario.settings import MAX_STEPS, SETTINGS, Settings
from acttui.scenario.shape import shaped_by_the_weights

FIGURE = re.compile(r"\{(?:layer(\d{1,3})\.)?([\w.]+)\}")


@dataclass(frozen=True)
class Page:
    """One stop in a lesson."""

    text: str
    step: int = 0
    view: str = "overview"
    layer: int | None = None
    zoom: str | None = None
    """The panel that fills the screen."""
    follow: Literal["forward", "backward"] | None = None
    choices: tuple[str, ...] = ()
    """Answers to the question that `text` ends in. The next page tells which was right."""
    answer: int | None = None
    do: bool = False
    """Wait for the learner to make this step's events with the real keys."""
    repair: bool = False
    """Let the learner try anything, until the final expectations hold."""
    handout: bool | None = None
    """Is it in the handout? Left out, it is if it sets a task or comes before the first one."""


@dataclass(frozen=True)
class Recorded:
    """What a recording was made with, and what it came to."""

    acttui: str
    numpy: str
    data_sha256: str
    weights_sha256: str

    @property
    def is_from_0_1(self) -> bool:
        """That version read tables and revived units otherwise, and its recordings still do."""
        return self.acttui == "0.1.0"


@dataclass(frozen=True)
class Scenario:
    name: str = "run"
    title: str = ""
    settings: Settings = field(default_factory=Settings)
    events: tuple[Event, ...] = ()
    """In order of step."""
    expectations: tuple[Expectation, ...] = ()
    pages: tuple[Page, ...] = ()
    next: str | None = None
    """The scenario that a lesson goes on to."""
    lock: tuple[str, ...] = ()
    """Settings that the learner may not change."""
    hide_findings: bool = False
    is_handout: bool = False
    """A lesson without its answers."""
    recorded: Recorded | None = None
    origin: str = ""
    """Its file or name as the user gave it, for messages."""
    file: str = ""
    is_length_chosen: bool = False
    """Were its `steps` left out, and chosen by cross-validation?"""

    def with_settings(self, values: Mapping[str, Any]) -> Scenario:
        """A checked copy with other settings. Paths are relative to the working folder."""
        checked = resolve_paths(SETTINGS.checked(values), Path())
        for given, other in (("steps", "epochs"), ("epochs", "steps")):
            if given in checked:
                checked.setdefault(other, None)
        settings = replace(self.settings, **shaped_by_the_weights(checked, self.settings))
        recorded = self.recorded if settings == self.settings else None
        return replace(self, settings=settings, recorded=recorded).validated()

    @property
    def goals(self) -> list[Expectation]:
        """What a repair must bring about."""
        return [it for it in self.expectations if it.step is None]

    def on(self, data: Dataset) -> Scenario:
        """With the settings that depend on the data worked out."""
        settings = self.settings.on_data(len(data.train), is_regression=not data.summary.classes)
        return self if settings == self.settings else replace(self, settings=settings).validated()

    def as_asked(self) -> Scenario:
        """Without a length that was chosen for it, which other settings would not share."""
        if not self.is_length_chosen:
            return self
        return replace(self, settings=replace(self.settings, steps=None), is_length_chosen=False)

    def validated(self) -> Scenario:
        """Refuse, before any training, what would go wrong partway."""
        last = self.settings.last_step if self.settings.epochs is None else MAX_STEPS

        def check_place(step: int, layer: int | None) -> None:
            if not 0 <= step <= last:
                raise InputError(
                    f"step {step:,} is outside the run, which ends at step {last:,}; "
                    "move it or raise `steps`"
                )
            in_force.chosen(layer)

        with about(self.origin or None):
            if None not in (self.settings.steps, self.settings.epochs):
                raise InputError("give `steps` or `epochs`, and not both")
            in_force = InForce.at_the_start(self.settings)
            for event in self.events:
                with about(f"event at step {event.step:,}"):
                    check_place(event.step, event.layer)
                    in_force = in_force.after(event)
            for number, expectation in enumerate(self.expectations, 1):
                with about(f"expect {number}"):
                    in_force.chosen(expectation.layer)
                    expectation.validate()
            for number, page in enumerate(self.pages, 1):
                with about(f"page {number}"):
                    check_place(page.step, page.layer)
                    self._check_page(page, self.pages[: number - 1])
        return self

    def _check_page(self, page: Page, earlier: tuple[Page, ...]) -> None:
        if earlier and page.step < earlier[-1].step:
            raise InputError("pages must be in order of step")
        for layer, metric in FIGURE.findall(page.text):
            known = LAYER_METRICS if layer else METRICS
            if metric not in known:
                raise unknown("figure", metric, known)
            if layer and not 1 <= int(layer) <= len(self.settings.hidden):
                raise InputError(f"there is no layer {layer}")
        if page.do and all(event.step != page.step for event in self.events):
            raise InputError(f"`do` needs an event at step {page.step:,} for the learner to make")
        if page.repair and not self.goals:
            raise InputError("`repair` needs an expectation with no step, to be its goal")
        answer = page.answer or (1 if self.is_handout else 0)
        if page.choices and not (1 <= answer <= len(page.choices) <= 4):
            raise InputError(
                "give up to 4 `choices`, and as `answer` the right one's number from 1"
            )


def name_for_data(source: str) -> str:
    return Path(source).name.partition(".")[0] or "run"


def resolve_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    def is_path(name: str, value: Any) -> bool:
        return name == "weights" or (name == "source" and value not in BUILT_IN)

    paths = {name: os.path.expanduser(it) for name, it in values.items() if is_path(name, it)}
    return values | {name: str((folder / path).absolute()) for name, path in paths.items()}
