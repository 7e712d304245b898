"""Findings over time: the change that each followed, and whether it has held."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from acttui.observe.history import History
from acttui.protocol.commands import Undo
from acttui.protocol.findings import KINDS, Finding, Remedy, causes_first
from acttui.protocol.frame import Mark

_BITS = {kind: 1 << place for place, kind in enumerate(KINDS)}
_OF_THE_DATA = ("outliers", "unscaled_inputs", "leak")
_SLOW_TO_SHOW = ("rate_too_low", "underfitting", "overfitting", "not_learning")
# One sort of damage turns into another, as dead units do into inactive ones under a leak.
_DAMAGE = sum(_BITS[it] for it in {*KINDS} - {"linear_collapse", *_OF_THE_DATA, *_SLOW_TO_SHOW})
_MOST_DELAY = 500  # trouble that sets in more steps after a change is not laid at its door


def finding_bits(findings: Sequence[Finding]) -> int:
    return sum(_BITS[finding.kind] for finding in findings)


def with_its_cause(
    finding: Finding,
    step: int,
    history: History,
    marks: Sequence[Mark],
    undo_step: int | None = None,
) -> Finding:
    """Blames a change if things were well until it was made, so diagnose just before each one.

    `undo_step` is where an undo would lead.
    """
    if finding.symptom_of or finding.kind in (*_OF_THE_DATA, *_SLOW_TO_SHOW):
        return finding
    bits = _DAMAGE if _BITS[finding.kind] & _DAMAGE else _BITS[finding.kind]
    clear = history.last_without(bits, step)
    if clear is None:
        return finding
    cause = next((it for it in reversed(marks) if it.label and it.step <= clear), None)
    if not cause or cause.step < clear - _MOST_DELAY or not history.was_clear(bits, cause.step):
        return finding
    remedies = finding.remedies
    if undo_step is not None and history.was_clear(bits, undo_step) and finding.kind != "diverged":
        remedies = (Remedy("{} goes back", (Undo(),)), *remedies)
    message = f"{finding.message} It followed {cause.label} at step {cause.step:,}."
    return replace(finding, message=message, remedies=remedies, followed=cause.step)


class Steady:
    """Keeps findings from flickering: one must hold for a while to show, and be gone to go."""

    APPEAR, CLEAR = 0.4, 1.5

    def __init__(self) -> None:
        self._seen: dict[str, tuple[float, float, Finding]] = {}
        self._changes: object = None

    def filter(
        self, findings: Sequence[Finding], now: float, settled: bool, changes: object = None
    ) -> list[Finding]:
        """When the run stands still (`settled`), what holds now is shown at once.

        What has gone with one of the `changes` does not linger.
        """
        may_linger, self._changes = not settled and changes == self._changes, changes
        found = {finding.kind: finding for finding in findings}
        for kind, (first, last, _) in list(self._seen.items()):
            lingers = may_linger and last - first >= self.APPEAR and now - last < self.CLEAR
            if kind not in found and not lingers:
                del self._seen[kind]
        for kind, finding in found.items():
            first = -math.inf if settled else self._seen.get(kind, (now,))[0]
            self._seen[kind] = (first, now, finding)
        seen = self._seen.values()
        return causes_first(finding for first, last, finding in seen if last - first >= self.APPEAR)
