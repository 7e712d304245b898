"""The lesson's text, under the view."""

from rich.cells import cell_len

from acttui.draw.canvas import BOLD, REVERSE, Area, wrap
from acttui.live.probes import Standing
from acttui.scenario.lessons import figure_text
from acttui.scenario.result import Result
from acttui.ui.context import Context
from acttui.ui.lesson import Lesson, meets

Line = tuple[str, int]


def draw_lesson(area: Area, context: Context, lesson: Lesson) -> Area:
    """Takes the bottom of the area, and gives back the rest."""
    palette, width = area.palette, min(area.width - 4, 130)
    paragraphs = _paragraphs(area, lesson, context.ask(Standing()), context.about)
    lines = [(line, ink) for text, ink in paragraphs for line in wrap(text, width)]
    choices = _choice_places(lesson, width) if lesson.whereabouts == "here" else []
    height = len(lines) + (choices[-1][1] + 1 if choices else 0)

    least = 4 if area.width < 110 else 3
    rest, card = area.cut_bottom(min(max(height, least) + 2, area.height - 4))
    inside = card.box(
        lesson.scenario.title or lesson.scenario.name,
        (f"{lesson.index + 1}/{len(lesson.scenario.pages)}", palette.accent, BOLD),
        footer=[(_hint(lesson), palette.dim), ("`b` back" if lesson.index else "", palette.dim)],
    )
    for y, (line, ink) in enumerate(lines):
        inside.keyed(1, y, line, ink)
    if not lesson.is_asking:
        card.on_click("enter")
    for number, (x, y) in enumerate(choices, 1):
        _draw_choice(inside.part(1 + x, len(lines) + y, height=1), lesson, number)
    return rest


def _paragraphs(area: Area, lesson: Lesson, result: Result | None, about: str) -> list[Line]:
    palette, step = area.palette, lesson.page.step
    waiting = {
        "coming": f"Training to step {step:,}…",
        "paused": f"Paused on the way to step {step:,}.",
        "measuring": "Measuring every row…",
        "away": f"You are exploring. This page is about the lesson's own run at step {step:,}.",
    }
    if lesson.whereabouts in waiting:
        return [(waiting[lesson.whereabouts], palette.dim)]
    paragraphs = []
    if verdict := lesson.verdict:
        right, answer = verdict
        if right:
            paragraphs.append((f"✓ You predicted it: {answer}.", palette.good))
        else:
            paragraphs.append((f"✗ Not this time. The answer is: {answer}.", palette.warning))
    if lesson.text:
        paragraphs.append((lesson.text, palette.text))
    if lesson.page.repair and lesson.on_other_data:
        paragraphs.append(("This is other data, so it cannot be the repair.", palette.warning))
    elif lesson.page.repair and result:
        goals = "  ".join(
            f"{'✓' if meets(result, it) else '○'} {it.metric} {it.wanted} "
            f"(now {about}{figure_text(result, it.metric, it.layer)})"
            for it in lesson.goals
        )
        if lesson.repaired:
            paragraphs.append((f"Repaired! {goals}", palette.good))
        else:
            paragraphs.append((f"Goal: {goals}", palette.primary))
    return paragraphs


def _choice_places(lesson: Lesson, width: int) -> list[tuple[int, int]]:
    places, x, y = [], 0, 0
    for choice in lesson.page.choices:
        if x and x + cell_len(choice) + 3 > width:
            x, y = 0, y + 1
        places.append((x, y))
        x += cell_len(choice) + 6
    return places


def _draw_choice(area: Area, lesson: Lesson, number: int) -> None:
    palette, text = area.palette, lesson.page.choices[number - 1]
    is_chosen = number == (lesson.choice if lesson.is_asking else lesson.guesses.get(lesson.index))
    ink = palette.primary if lesson.is_asking else palette.dim
    if is_chosen:
        end = area.text(0, 0, f"● {text} ", ink, BOLD | REVERSE)
    else:
        end = area.text(0, 0, f"○ {text} ", ink)
    area.part(width=end).on_click(f"choose({number})")


def _hint(lesson: Lesson) -> str:
    page, whereabouts = lesson.page, lesson.whereabouts
    if whereabouts == "paused":
        return "`space` goes on  `enter` skips ahead"
    if whereabouts in ("coming", "measuring"):
        return "`enter` skips ahead"
    if whereabouts == "away":
        return "`enter` goes back to it"
    if lesson.is_asking:
        return f"`tab` chooses  `enter` {'answers' if lesson.choice else 'skips'}"
    if page.repair and not lesson.repaired:
        return "`space` trains  `enter` shows a repair"
    if page.do:
        return "`enter` does it for you"
    return "`enter` finish" if lesson.is_last_page and not lesson.scenario.next else "`enter` next"
