"""A program while it is being watched: reports come in, and its record is kept up to date."""

import threading
import time
from collections import deque
from typing import Any

import numpy as np

from acttui.observe.history import History
from acttui.observe.monitor import finding_bits, with_its_cause
from acttui.probe.link import Packet
from acttui.protocol.findings import Finding
from acttui.protocol.frame import State
from acttui.protocol.reading import Fit, Reading
from acttui.subjects.pytorch.examiner import Examiner
from acttui.subjects.pytorch.record import Record, SiteDetail, Snapshot
from acttui.subjects.pytorch.reports import Report, unpack
from acttui.subjects.pytorch.steering import Steering
from acttui.text import counted, printable

_SNAPSHOT_SECONDS = 0.15
_PACE_SECONDS = 3


class WatchedRun:
    def __init__(self, command: str, keeps_the_past: bool = True) -> None:
        """Hold `lock` to read or change any of it."""
        self.lock = threading.RLock()
        self.record, self.examiner = Record(printable(command)), Examiner()
        self.history = History.empty((), self.examiner.losses.batches)
        self.orders: deque[dict[str, Any]] = deque()
        self.steering = Steering(self.examiner, self.record, self.orders)
        self.version = 0
        """Goes up whenever a frame would differ."""
        self.reached_last_step = False
        self._keeps_the_past, self._has_news = keeps_the_past, False
        self._snapshot_at = self._hurried_at = 0.0
        self._pace: deque[tuple[float, int]] = deque()
        self._told: dict[str, None] = {}
        self._gates = self._finding_bits = 0

    def cannot_see(self, sentence: str) -> None:
        self._told[printable(sentence)] = None
        self._list_unseen()

    def _list_unseen(self) -> None:
        gates = (
            f"{counted(self._gates, 'sigmoid or tanh gate')} left out: a gate is meant to close."
        )
        sentences = [*self._told, *self.examiner.unseen(), gates if self._gates else ""]
        self.record.unseen = [printable(sentence) for sentence in sentences if sentence]
        self.version += 1

    def receive(self, packet: Packet) -> None:
        report, losses, numbers = unpack(packet)
        examiner, record = self.examiner, self.record
        examiner.step = record.step = report.step
        with np.errstate(all="ignore"):
            if report.training:
                examiner.note_training(report.training)
            examiner.losses.add(report.step, losses)
            examiner.not_finite = report.not_finite or examiner.not_finite
            if report.look:
                examiner.note_look(report.look, numbers)
                self._told |= dict.fromkeys(report.look.unseen)
                self._gates = report.look.gates
            self._has_news |= bool(report.look or report.not_finite)
            self._note_state(report)
            if self._is_snapshot_due(report):
                self.take_snapshot()
            elif self._keeps_the_past and not report.look and len(losses):
                record.recent_loss = examiner.losses.mean_since_last_asked()
                self.history.add(report.step, record.reading_now, self._finding_bits)
        for change, step in report.changes:
            self.steering.note_made(change, step)
        if report.look and time.monotonic() > self._hurried_at + 0.5 and examiner.is_suspicious:
            self._hurried_at = time.monotonic()
            self.orders.append({"do": "hurry"})
        self._list_unseen()

    def _note_state(self, report: Report) -> None:
        record, now = self.record, time.monotonic()
        record.loss = self.examiner.losses.last
        record.not_finite_since = self.examiner.losses.not_finite_since
        if report.step:
            record.state = "paused" if self.examiner.training.is_paused else "running"
        record.fault = report.fault or record.fault
        self.reached_last_step |= report.reached_last_step
        if report.backwards_unused and not report.step:
            times = counted(report.backwards_unused, "time")
            self.cannot_see(f"backward was called {times}, but no optimizer made a step.")
        if record.state == "paused":
            self._pace.clear()
        self._pace.append((now, report.step))
        while len(self._pace) > 2 and self._pace[1][0] < now - _PACE_SECONDS:
            self._pace.popleft()
        since, steps_then = self._pace[0]
        record.steps_a_second = (
            (report.step - steps_then) / (now - since) if now > since + 1 else None
        )

    def notice_a_lull(self) -> None:
        """While the program does something else, such as evaluate, it has no pace to show."""
        pace = self.record.steps_a_second
        if pace is not None and time.monotonic() > self._pace[-1][0] + max(2, 3 / (pace or 1)):
            self.record.steps_a_second = None
            self._pace.clear()
            self.version += 1

    def _is_snapshot_due(self, report: Report) -> bool:
        if not (self._keeps_the_past and self._has_news):
            return False
        has_grown = report.step > 1.1 * self.record.latest.step
        is_time = time.monotonic() > self._snapshot_at + _SNAPSHOT_SECONDS
        return has_grown or is_time or bool(report.changes) or self.record.state == "paused"

    def take_snapshot(self) -> None:
        examiner, record, step = self.examiner, self.record, self.examiner.step
        layers = examiner.layers()
        loss = record.recent_loss = examiner.losses.mean_since_last_asked()
        reading = Reading(layers, Fit(loss), exact=False, measured_at=step)
        if len(layers) != len(record.latest.reading.layers):
            self.history = self.history.with_layers(tuple(layer.units for layer in layers))
        findings = examiner.findings(layers)
        # A change is blamed only for what sets in after the network has been seen to be well.
        in_doubt = [] if examiner.is_clearly_alive else [Finding("dead_units", None, "")]
        self._finding_bits = finding_bits(findings) | finding_bits(in_doubt)
        self.history.add(step, reading, self._finding_bits)
        details = []
        for site in examiner.sites:
            weight, function = examiner.producer(site), record.place_of(site.function)
            ratio = np.nan if weight.is_frozen else weight.update_ratio
            details.append(SiteDetail(function, site.inputs(), weight.sample, ratio, site.is_past))
        record.add(
            Snapshot(
                step,
                reading,
                tuple(with_its_cause(it, step, self.history, record.marks) for it in findings),
                tuple(details),
                tuple(examiner.weight_rows()),
                examiner.training.rate_in_force,
                examiner.training.rate_scale,
                "" if findings else examiner.doubt,
            )
        )
        self._has_news, self._snapshot_at = False, time.monotonic()

    def end(self, state: State, exit_status: int | None = None) -> None:
        if self.record.step:
            with np.errstate(all="ignore"):
                self.take_snapshot()
        self.record.state, self.record.exit_status = state, exit_status
        self.record.steps_a_second = None
        self.version += 1
