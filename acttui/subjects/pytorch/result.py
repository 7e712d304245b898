"""The verdict on a watched program, as data and as lines to print."""

import math
import signal
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from acttui.protocol.controls import Controls
from acttui.protocol.findings import as_keys
from acttui.subjects.pytorch.examiner import FEWEST_STEPS
from acttui.subjects.pytorch.record import Record
from acttui.text import counted, number, printable, table_lines

Status = Literal["healthy", "sick", "failed", "unseen"]
_SIGNALS = set(signal.Signals)
_MOST_LISTED, _LINES_OF_A_CRASH = 12, 60


class _Plain(Struct, frozen=True):
    def __getitem__(self, name: str) -> Any:
        """As in the JSON form."""
        return self.to_dict()[name]

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(self.to_json())
        return plain


class LayerResult(_Plain, frozen=True):
    name: str
    source: str
    activation: str
    units: int
    dead: int
    inactive: int
    saturated: int
    rows_seen: int
    grad_norm: float


class FindingResult(_Plain, frozen=True):
    kind: str
    layer: str | None
    message: str
    remedy: str
    symptom_of: str | None


class CheckResult(_Plain, frozen=True):
    status: Status
    step: int
    loss: float
    layers: list[LayerResult]
    findings: list[FindingResult]
    notes: list[str]
    exit_status: int | None


def why_too_little(record: Record) -> str:
    """Why the program cannot be judged, or nothing if it can."""
    if record.fault:
        error = printable(record.fault.strip().rpartition("\n")[2])
        return (
            f"The probe met an error of its own, and left the program alone from then on: {error}"
        )
    if not record.step:
        return (
            "No training step was seen: no optimizer step, and no call of backward without one. "
            "A launcher that replaces PYTHONPATH keeps acttui out, as do Python's -I, -E and -S."
        )
    if record.step < FEWEST_STEPS:
        return f"Only {counted(record.step, 'step')} seen, and a verdict takes {FEWEST_STEPS}."
    return ""


def result_of(record: Record) -> CheckResult:
    latest = record.latest.without_the_past()
    layers = [
        LayerResult(
            name=printable(it.name),
            source=printable(it.source),
            activation=it.activation,
            units=it.units,
            dead=it.dead,
            inactive=it.inactive,
            saturated=it.saturated,
            rows_seen=it.rows_seen or 0,
            grad_norm=it.grad_norm,
        )
        for it in latest.reading.layers
    ]
    findings = [
        FindingResult(
            it.kind,
            layers[it.layer - 1].name if it.layer else None,
            printable(it.message),
            printable(as_keys(it.remedies, Controls(()), can_undo=False)),
            it.symptom_of,
        )
        for it in latest.findings
    ]
    too_little = why_too_little(record)
    status: Status = "sick" if findings else "unseen" if too_little else "healthy"
    if record.state in ("failed", "stopped"):
        status = "failed"
    notes = [note for note in (too_little, record.latest.doubt, *record.unseen) if note]
    return CheckResult(
        status, record.step, record.loss, layers, findings, notes, record.exit_status
    )


def ending(record: Record) -> str:
    status = "" if record.exit_status is None else f" with exit status {record.exit_status}"
    if status and record.state == "failed" and (record.exit_status or 0) - 128 in _SIGNALS:
        status += f" ({signal.Signals((record.exit_status or 0) - 128).name})"
    return {
        "finished": "ended" + (status if record.exit_status else ""),
        "failed": f"failed{status}",
        "stopped": "was stopped" if status else "was last seen",
        "waiting": "is running,",
        "paused": "is running,",
        "running": "is running,",
    }[record.state] + f" at step {record.step:,}"


def summary_lines(record: Record, verdict: bool = False) -> Iterator[str]:
    result = result_of(record)
    loss = "" if math.isnan(record.loss) else f", with a last loss of {number(result.loss)}"
    yield f"{result.status.upper() + ' ' if verdict else ''}{record.command} {ending(record)}{loss}"
    if result.layers:
        yield from _layer_table(result)
    for finding in result.findings:
        yield f"  {'  ·' if finding.symptom_of else '!'} {finding.kind}: {finding.message}"
        if not finding.symptom_of or finding.remedy != result.findings[0].remedy:
            yield f"    → {finding.remedy}"
    for note in result.notes:
        yield f"  note: {note}"
    if record.edits:
        yield "To make your changes permanent:"
        yield from (f"  {edit}" for edit in record.edits)
    if record.fault:
        yield from record.fault.splitlines()
    if record.state == "failed" and record.printed:
        yield "Its last output:"
        yield from _last_words(record.printed)


def _last_words(lines: list[str]) -> list[str]:
    starts = [at for at, line in enumerate(lines) if "Traceback (most recent call last)" in line]
    recent = [at for at in starts if at >= len(lines) - 5 * _LINES_OF_A_CRASH]
    return lines[recent[0] :] if recent else lines[-_LINES_OF_A_CRASH // 3 :]


def _layer_table(result: CheckResult) -> list[str]:
    counts = ["units", "dead", "inactive", "saturated"]
    heading = ["layer", "source", "activation", *counts, "rows", "gradient"]
    blamed = {finding.layer for finding in result.findings}
    by_need = sorted(result.layers, key=lambda it: (it.name not in blamed, -it.dead / it.units))
    shown = {layer.name for layer in by_need[:_MOST_LISTED]}
    rows = [
        [
            *(it.name, it.source, it.activation),
            *(f"{getattr(it, name):,}" for name in (*counts, "rows_seen")),
            number(it.grad_norm, 2),
        ]
        for it in result.layers
        if it.name in shown
    ]
    left_out = len(result.layers) - len(rows)
    more = [f"  and {counted(left_out, 'more layer')}, none with more dead"] if left_out else []
    return table_lines([heading, *rows], left=(0, 1, 2)) + more
