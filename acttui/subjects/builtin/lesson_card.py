"""What a lesson's card says: only what is true of the run as it stands."""

import re

from acttui.protocol.frame import Card, Tone
from acttui.scenario.lessons import figure_text, with_figures, without_figures
from acttui.scenario.result import Expectation, Result
from acttui.scenario.settings import DATA_KEYS
from acttui.subjects.builtin.lesson import Lesson
from acttui.subjects.builtin.meter import Scene

Paragraph = tuple[str, Tone]

_IN_PLACE_OF_THE_PAGE = {
    "coming": "Training to step {:,}…",
    "paused": "Paused on the way to step {:,}.",
    "measuring": "Measuring every row…",
    "away": "You are exploring. This page is about the lesson's own run at step {:,}.",
}


def card_for(lesson: Lesson, scene: Scene, turn: int) -> Card:
    page, repaired = lesson.page, False
    if text := _IN_PLACE_OF_THE_PAGE.get(lesson.whereabouts):
        paragraphs: list[Paragraph] = [(text.format(page.step), "dim")]
    else:
        result = scene.result()
        paragraphs = [*_verdict(lesson), *_text(lesson, result)]
        if page.repair:
            repaired, progress = _repair(lesson, scene, result)
            paragraphs.append(progress)
    return Card(
        title=lesson.scenario.title or lesson.scenario.name,
        page=lesson.index + 1,
        pages=len(lesson.scenario.pages),
        paragraphs=tuple(paragraphs),
        choices=page.choices if lesson.whereabouts == "here" else (),
        chosen=lesson.choice if lesson.is_asking else lesson.guesses.get(lesson.index),
        is_asking=lesson.is_asking,
        hides_findings=lesson.hides_findings,
        hint=_hint(lesson, repaired),
        turn=turn,
        view=page.view,
        layer=page.layer,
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
    if lesson.whereabouts == "here":
        text = with_figures(text, result)
    else:
        text = without_figures(text) if lesson.page.do else ""
    return [(text, "text")] if text else []


def _repair(lesson: Lesson, scene: Scene, result: Result) -> tuple[bool, Paragraph]:
    """Is the network repaired, and how near is it?"""
    ours, theirs = lesson.scenario.settings, scene.run.scenario.settings
    if any(getattr(ours, name) != getattr(theirs, name) for name in DATA_KEYS):
        return False, ("This is other data, so it cannot be the repair.", "warning")
    goals = [it for it in lesson.scenario.expectations if it.step is None]
    about = "" if scene.reading.exact else "≈"
    told = "  ".join(
        f"{'✓' if _meets(result, it) else '○'} {it.metric} {it.wanted} "
        f"(now {about}{figure_text(result, it.metric, it.layer)})"
        for it in goals
    )
    is_own_work = lesson.whereabouts == "working" and scene.reading.exact
    if is_own_work and all(_meets(result, goal) for goal in goals):
        return True, (f"Repaired! {told}", "good")
    return False, (f"Goal: {told}", "primary")


def _meets(result: Result, goal: Expectation) -> bool:
    return (goal.layer or 0) <= len(result.layers) and result.check(goal).passed


def _hint(lesson: Lesson, repaired: bool) -> str:
    page, whereabouts = lesson.page, lesson.whereabouts
    if whereabouts == "paused":
        return "`space` goes on  `enter` skips ahead"
    if whereabouts in ("coming", "measuring"):
        return "`enter` skips ahead"
    if whereabouts == "away":
        return "`enter` goes back to it"
    if lesson.is_asking:
        return f"`tab` chooses  `enter` {'answers' if lesson.choice else 'skips'}"
    if page.repair and not repaired:
        return "`space` trains  `enter` shows a repair"
    if page.do:
        return "`enter` does it for you"
    return "`enter` finish" if lesson.is_last_page and not lesson.scenario.next else "`enter` next"
