"""What a lesson's card says: only what is true of the run as it stands."""

import re
from typing import NamedTuple

from acttui.errors import InputError
from acttui.protocol.frame import Card, Tone
from acttui.scenario.hand_in import Repair
from acttui.scenario.lessons import figure_text, with_figures, without_figures
from acttui.scenario.result import Result
from acttui.subjects.builtin.lesson import Lesson
from acttui.subjects.builtin.meter import Scene
from acttui.text import estimate_mark
from acttui.train.repairs import as_scenario, meets, repair_by

Paragraph = tuple[str, Tone]


class Attempt(NamedTuple):
    progress: Paragraph
    repair: Repair | None = None
    """If it works."""


_IN_PLACE_OF_THE_PAGE = {
    "coming": "Training to step {:,}…",
    "paused": "Paused on the way to step {:,}.",
    "measuring": "Measuring every row…",
    "away": "You are exploring. This page is about the lesson's own run at step {:,}.",
}


def card_for(lesson: Lesson, scene: Scene, turn: int, attempt: Attempt | None) -> Card:
    page = lesson.page
    if text := _IN_PLACE_OF_THE_PAGE.get(lesson.whereabouts):
        paragraphs: list[Paragraph] = [(text.format(page.step), "dim")]
    else:
        paragraphs = [*_verdict(lesson), *_text(lesson, scene.result())]
        paragraphs += [attempt.progress] if attempt else []
    return Card(
        title=lesson.scenario.title or lesson.scenario.name,
        page=lesson.index + 1,
        pages=len(lesson.scenario.pages),
        paragraphs=tuple(paragraphs),
        choices=page.choices if lesson.whereabouts == "here" else (),
        chosen=lesson.choice if lesson.is_asking else lesson.guesses.get(lesson.index),
        is_asking=lesson.is_asking,
        hides_findings=lesson.hides_findings,
        hint=_hint(lesson, bool(attempt and attempt.repair)),
        turn=turn,
        view=page.view,
        layer=page.layer,
        zoom=page.zoom,
        follow=page.follow,
    )


def _verdict(lesson: Lesson) -> list[Paragraph]:
    if lesson.verdict is None:
        return []
    is_right, answer = lesson.verdict
    if is_right:
        return [(f"✓ You predicted it: {answer}.", "good")]
    return [(f"✗ Not this time. The answer is: {answer}.", "warning")]


def _text(lesson: Lesson, result: Result) -> list[Paragraph]:
    text = re.sub(r"(?<!\n)\n(?!\n)", " ", lesson.page.text.strip()).replace("\n\n", "\n")
    text = with_figures(text, result) if lesson.whereabouts == "here" else without_figures(text)
    return [(text, "text")] if text else []


def attempt_at_repair(lesson: Lesson, scene: Scene, has_one_kept: bool) -> Attempt | None:
    if not lesson.page.repair or lesson.whereabouts not in ("here", "working"):
        return None
    part, run, result = lesson.scenario, scene.run, scene.result()
    repair = repair_by(
        part, lesson.place_of_repair, run.scenario.settings, run.cursor.events_made, run.cursor.step
    )
    try:
        as_scenario(part, repair, run.data)
    except InputError as error:
        return Attempt((f"This cannot be the repair: {error}. `b` starts over.", "warning"))
    about = estimate_mark(scene.reading.exact)
    told = "  ".join(
        f"{'✓' if meets(result, it) else '○'} {it.metric} {it.wanted} "
        f"(now {about}{figure_text(result, it.metric, it.layer)})"
        for it in part.goals
    )
    is_own_work = lesson.whereabouts == "working" and scene.reading.exact
    if is_own_work and all(meets(result, goal) for goal in part.goals):
        return Attempt((f"Repaired! {told}", "good"), repair)
    kept = " Your earlier repair is kept." if has_one_kept else ""
    return Attempt((f"Goal: {told}{kept}", "primary"))


def _hint(lesson: Lesson, repaired: bool) -> str:
    page, whereabouts = lesson.page, lesson.whereabouts
    if whereabouts == "paused":
        return "`space` goes on  `enter` skips ahead"
    if whereabouts in ("coming", "measuring"):
        return "`enter` skips ahead"
    if whereabouts == "away":
        return "`enter` goes back to it"
    if lesson.is_asking and lesson.must_answer:
        return "`tab` chooses  `enter` answers, once"
    if lesson.is_asking:
        return f"`tab` chooses  `enter` {'answers' if lesson.choice else 'skips'}"
    if page.repair and not repaired:
        onward = "moves on" if lesson.scenario.is_handout else "shows a repair"
        return (
            "`space` trains  " if lesson.scenario.settings.last_step else ""
        ) + f"`enter` {onward}"
    if page.do:
        return "`enter` does it for you"
    return "`enter` finish" if lesson.is_last_page and not lesson.scenario.next else "`enter` next"
