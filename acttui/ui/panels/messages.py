"""The lines under the view: findings, notices, or an invitation to try something."""

from acttui.draw.canvas import BOLD, Area, wrap
from acttui.live.frame import Notice
from acttui.ui.context import Context
from acttui.ui.lesson import Lesson

HIDDEN = "Findings are hidden until you have made your prediction."
_KEYS = "`space` pause  `←→` rewind  `u` undo  `f` what if  `:` type a setting  `e` edit  `w` save"


def draw_messages(
    area: Area, context: Context, notice: Notice | None, lesson: Lesson | None
) -> None:
    palette, frame = area.palette, context.frame
    is_hidden = lesson is not None and lesson.hides_findings
    findings = () if is_hidden else frame.findings
    # Sign, its ink, the text and its ink.
    entries: list[tuple[str, int, str, int]] = []
    if notice:
        sign = ("✗", palette.bad) if notice.is_error else ("»", palette.primary)
        entries.append((*sign, notice.text, palette.text))
    if frame.save_problem:
        text = f"Not being saved ({frame.save_problem}). Training goes on; `w` can write elsewhere."
        entries.append(("!", palette.warning, text, palette.text))
    if frame.futures:
        text = "`↑↓` choose a future  `enter` adopt it  `esc` go back  `2`-`4` look inside it"
        entries.append(("?", palette.primary, text, palette.dim))
    for finding in findings:
        entries.append(("!", palette.bad, finding.message, palette.text))
        first = "`esc` chooses all layers; then " if context.chosen.layer else ""
        entries.append(("→", palette.dim, first + finding.remedy, palette.dim))
    if is_hidden:
        entries.append(("", palette.dim, HIDDEN, palette.dim))
    if not lesson and not findings and not frame.futures:
        entries += [("»", palette.primary, _invitation(context), palette.text)] * (not notice)
        entries.append(("", palette.dim, _KEYS, palette.dim))

    lines = [
        (sign_text * (at == 0), sign_ink, line, ink)
        for sign_text, sign_ink, text, ink in entries
        for at, line in enumerate(wrap(text, area.width - 4))
    ]
    for y, (sign_text, sign_ink, line, ink) in enumerate(lines[: area.height]):
        area.text(1, y, sign_text, sign_ink, BOLD)
        if findings and y == area.height - 1 < len(lines) - 1:
            line = wrap(line, area.width - 13)[0] + " … `d` more"
            area.on_click("diagnosis")
        area.keyed(3, y, line, ink)


def _invitation(context: Context) -> str:
    frame = context.frame
    if frame.checking:
        return "A sample of the rows hints at a fault. Checking on all of them…"
    if frame.state == "finished":
        return "That was the last step. `space` trains on, `←` looks back, `R` starts again."
    if frame.position.step < frame.end and frame.state != "running":
        return "This is the past. Change a setting to start a new branch, or `space` to replay."
    if frame.position.made and (note := frame.changes[frame.position.made - 1].note):
        return note
    return "Nothing looks wrong. Try `a` for another activation, or `f` to race several."
