"""The lines under the view: findings, notices, or an invitation to try something."""

from collections.abc import Iterator
from typing import NamedTuple

from acttui.draw.canvas import BOLD, Area, wrap
from acttui.draw.palette import Palette
from acttui.protocol.commands import Browse, GoTo, Steer, Undo
from acttui.protocol.controls import Controls
from acttui.protocol.findings import Finding, as_keys
from acttui.protocol.frame import Repair
from acttui.protocol.messages import Notice, Opened
from acttui.ui.context import Context

_IN_A_RACE = "`↑↓` choose a future  `enter` adopt it  `esc` go back  `2`-`8` look inside it"
_HINTS = {
    "space": "`space` pause",
    "left": "`←→` rewind",
    "u": "`u` undo",
    "f": "`f` what if",
    "L": "`L` lessons",
    ":": "`:` type a setting",
    "?": "`?` all keys",
}


class _Entry(NamedTuple):
    sign: str
    sign_ink: int
    text: str
    ink: int


def remedy_in_keys(finding: Finding, run: Opened) -> str:
    controls = Controls(run.info.controls if run.can(Steer) else ())
    return as_keys(finding.remedies, controls, run.can(Undo))


def draw_messages(area: Area, context: Context, notice: Notice | None) -> None:
    card = context.frame.card
    is_hidden = context.frame.repair or (card and card.hides_findings)
    findings = () if is_hidden else context.frame.findings
    lines = [
        entry._replace(sign="" if at else entry.sign, text=line)
        for entry in _entries(area, context, notice, findings)
        for at, line in enumerate(wrap(entry.text, area.width - 4))
    ]
    for y, (sign, sign_ink, line, ink) in enumerate(lines[: area.height]):
        area.text(1, y, sign, sign_ink, BOLD)
        is_cut_off = y == area.height - 1 and len(lines) > area.height
        if findings and is_cut_off:
            more = " … `d` more"
            if _can_fix(context) and not any("`F`" in it.text for it in lines[: area.height]):
                more += "  `F` fix"
            line = wrap(line, area.width - 2 - len(more))[0] + more
            area.on_click("diagnosis")
        elif is_cut_off and lines[y + 1].ink == ink and not lines[y + 1].sign:
            line += " …"
        area.keyed(3, y, line, ink)


def _entries(
    area: Area, context: Context, notice: Notice | None, findings: tuple[Finding, ...]
) -> list[_Entry]:
    palette, width, frame, entries = area.palette, area.width - 4, context.frame, []
    if notice:
        sign = ("✗", palette.bad) if notice.is_error else ("»", palette.primary)
        entries.append(_Entry(*sign, notice.text, palette.text))
    if frame.warning:
        entries.append(_Entry("!", palette.warning, frame.warning, palette.text))
    if frame.race:
        entries.append(_Entry("?", palette.primary, _IN_A_RACE, palette.dim))
    if frame.repair:
        return [*entries, *_of_a_repair(palette, frame.repair)]
    entries += _of_findings(palette, context, findings)
    if frame.card and frame.card.hides_findings:
        entries.append(_Entry("", palette.dim, frame.card.hides_findings, palette.dim))
    if not (frame.card or findings or frame.race):
        if not notice:
            entries.append(_Entry("»", palette.primary, _invitation(context), palette.text))
        hints = [hint for key, hint in _hints(context).items() if key in context.keys]
        while len(wrap("  ".join(hints), width)) > 1:
            hints.pop()
        entries.append(_Entry("", palette.dim, "  ".join(hints), palette.dim))
    return entries


def _can_fix(context: Context) -> bool:
    frame = context.frame
    only_went_on = all(it.remedies and it.remedies[0].steps == (GoTo(),) for it in frame.findings)
    return "F" in context.keys and not (frame.race or frame.card or only_went_on)


def _of_findings(
    palette: Palette, context: Context, findings: tuple[Finding, ...]
) -> Iterator[_Entry]:
    """The remedy comes before the symptoms, as there may be room for only a few lines."""
    remedies: set[str] = set()
    for finding in findings:
        if finding.symptom_of:
            yield _Entry("·", palette.bad, finding.message, palette.dim)
            continue
        yield _Entry("!", palette.bad, finding.message, palette.text)
        remedy = remedy_in_keys(finding, context.run)
        if remedy and context.chosen.layer and all(it.steps for it in finding.remedies):
            remedy = f"`esc` chooses all layers; then {remedy}"
        if _can_fix(context) and not remedies:
            remedy = "; or ".join(filter(None, ["`F` finds a fix by trying", remedy]))
        if remedy and remedy not in remedies:
            remedies.add(remedy)
            yield _Entry("→", palette.dim, remedy, palette.dim)


def _of_a_repair(palette: Palette, repair: Repair) -> Iterator[_Entry]:
    works = any(attempt.outcome == "works" for attempt in repair.attempts)
    if repair.verdict:
        sign = ("✓", palette.good) if works else ("✗", palette.bad)
        yield _Entry(*sign, repair.verdict, palette.text)
    else:
        yield _Entry(
            "»", palette.primary, "Racing the remedies, on the same batches…", palette.text
        )
    keys = f"`↑↓` choose  `enter` adopt  `esc` {'leave it as it was' if repair.verdict else 'stop'}"
    yield _Entry("", palette.dim, keys, palette.dim)


def _hints(context: Context) -> dict[str, str]:
    state = context.frame.state
    hints = _HINTS | {"space": "`space` go on"} if state != "running" else dict(_HINTS)
    if context.run.can(Browse):
        hints["left"] = "`←→` past frames"
        if state not in ("running", "paused"):
            del hints["space"], hints[":"]
    return hints


def _invitation(context: Context) -> str:
    frame = context.frame
    if frame.remark:
        return frame.remark
    if frame.checking:
        return "A sample of the rows hints at a fault. Checking on all of them…"
    if frame.state == "finished":
        what_now = " `space` trains on, `←` looks back, `R` starts again."
        return "That was the last step." + context.if_key("R", what_now)
    if frame.step < frame.end and frame.state != "running":
        what_now = " Change a setting to start a new branch, or `space` to replay."
        return "This is the past." + context.if_key("f", what_now)
    if frame.made and (note := frame.marks[frame.made - 1].note):
        return note
    if frame.reading.train.is_guessing:
        return "No better than guessing so far."
    if not frame.reading.layers:
        return "Nothing looks wrong."
    what_now = " Try `a` for another activation, or `f` to race several."
    return "Nothing looks wrong." + context.if_key("f", what_now)
