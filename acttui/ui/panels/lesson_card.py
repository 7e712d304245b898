"""The lesson's text, under the view."""

from acttui.draw.canvas import BOLD, Area, wrap
from acttui.live.probes import Standing
from acttui.scenario.lessons import figure_text
from acttui.ui.context import Context
from acttui.ui.lesson import Lesson, meets


def draw_lesson(area: Area, context: Context, lesson: Lesson) -> Area:
    """Takes the bottom of the area, and gives back the rest."""
    palette, page, width = area.palette, lesson.page, min(area.width - 4, 130)
    result = context.ask(Standing())
    lines: list[tuple[str, int]] = []
    if lesson.text is None:
        lines.append((f"Training to step {page.step:,}…", palette.dim))
    else:
        if verdict := lesson.verdict:
            right, answer = verdict
            text = "✓ You predicted it" if right else "✗ Not this time. The answer is"
            lines += [
                (it, palette.good if right else palette.warning)
                for it in wrap(f"{text}: {answer}.", width)
            ]
        lines += [(line, palette.text) for line in wrap(lesson.text, width)]
        choices = "    ".join(
            f"`{key}` {choice}".replace(" ", "\xa0") for key, choice in enumerate(page.choices, 1)
        )
        lines += [
            (line.replace("\xa0", " ").strip(), palette.primary)
            for line in wrap(choices, width)
            if choices
        ]
        if page.repair and result:
            goals = [
                f"{'✓' if meets(result, it) else '○'} {it.metric} {it.wanted} "
                f"(now {figure_text(result, it.metric, it.layer)})"
                for it in lesson.goals
            ]
            text = ("Repaired! " if lesson.repaired else "Goal: ") + "  ".join(goals)
            lines += [
                (it, palette.good if lesson.repaired else palette.primary)
                for it in wrap(text, width)
            ]

    least = 4 if area.width < 110 else 3
    rest, card = area.cut_bottom(min(max(len(lines), least) + 2, area.height - 4))
    inside = card.box(
        lesson.scenario.title or lesson.scenario.name,
        (f"{lesson.index + 1}/{len(lesson.scenario.pages)}", palette.accent, BOLD),
        footer=[(_hint(context, lesson), palette.dim), ("`b` back", palette.dim)],
    )
    for y, (line, ink) in enumerate(lines):
        inside.keyed(1, y, line, ink)
    card.on_click("enter")
    return rest


def _hint(context: Context, lesson: Lesson) -> str:
    page = lesson.page
    if lesson.text is None:
        return "`enter` skip ahead"
    if page.choices:
        return f"predict with `1`-`{len(page.choices)}`"
    if page.repair and not lesson.repaired:
        return "`space` trains  `enter` shows a repair"
    if page.do:
        astray = context.frame.position.step != page.step
        return (
            "you have moved on: `enter` goes back and does it"
            if astray
            else "`enter` does it for you"
        )
    if not lesson.is_here(context.frame) and not page.repair:
        return "explore freely; `enter` returns to the lesson"
    return "`enter` finish" if lesson.is_last_page and not lesson.scenario.next else "`enter` next"
