"""Finding lessons, and filling their text with a run's figures."""

import re
from pathlib import Path

from acttui.errors import InputError, about
from acttui.scenario.file import load_scenario, shipped_scenarios
from acttui.scenario.result import Result
from acttui.scenario.scenario import FIGURE, Scenario
from acttui.text import MISSING, number, percent, r_squared


def course() -> dict[int, str]:
    """The shipped lessons by number. A later part, such as 6b, is reached from the one before."""
    numbered = (re.match(r"lesson-(\d+)-.*", name) for name in shipped_scenarios())
    return dict(sorted((int(found[1]), found[0]) for found in numbered if found))


def place_after(name: str) -> int:
    """The index in the course of the lesson to offer after this one."""
    found = re.match(r"lesson-(\d+)", name)
    return int(found[1]) % len(course()) if found else 0


def load_lesson(wanted: str) -> Scenario:
    """By number, name or path."""
    by_number = {str(place): name for place, name in course().items()}
    if wanted.isdecimal() and wanted not in by_number:
        raise InputError(f"there is no lesson {wanted}; they go from 1 to {len(by_number)}")
    lesson = load_scenario(by_number.get(wanted, wanted))
    with about(lesson.origin):
        if not lesson.pages:
            raise InputError("this scenario has no [[page]], so it is no lesson; try `acttui run`")
    return lesson


def parts_of(lesson: Scenario) -> list[Scenario]:
    """It, and those that `next` leads on to."""
    parts = [lesson]
    while following := parts[-1].next:
        with about(f"{parts[-1].origin}: next"):
            part = load_lesson(following)
            if any(Path(part.file).samefile(it.file) for it in parts if it.file):
                raise InputError("it leads back to an earlier part")
        parts.append(part)
    return parts


def questions(part: Scenario) -> list[int]:
    """The indexes of its pages that ask one."""
    return [index for index, page in enumerate(part.pages) if page.choices]


def repairs(part: Scenario) -> list[int]:
    return [index for index, page in enumerate(part.pages) if page.repair]


def figure_text(result: Result, metric: str, layer: int | None) -> str:
    value = None if (layer or 0) > len(result.layers) else result.value(metric, layer)
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and metric.endswith("r2"):
        return r_squared(value)
    if isinstance(value, float):
        return percent(value) if metric.endswith(("accuracy", "fraction")) else number(value)
    return value if isinstance(value, str) else f"{value:,}"


def with_figures(text: str, result: Result) -> str:
    """Replace {train_loss}, {layer1.dead} and the like."""
    return FIGURE.sub(lambda found: figure_text(result, found[2], int(found[1] or 0) or None), text)


def without_figures(text: str) -> str:
    """The sentences that quote no figure, and so still hold while the learner changes things."""
    return " ".join(it for it in re.split(r"(?<=[.?!]) ", text) if not FIGURE.search(it))
