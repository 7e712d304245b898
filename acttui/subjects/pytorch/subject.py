"""A watched program as one dashboard sees it: live or ended, at its latest frame or an earlier."""

import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace

from acttui.arrays import Array
from acttui.errors import InputError
from acttui.observe.histogram import histogram, inputs_span
from acttui.observe.history import History
from acttui.protocol import commands, probes
from acttui.protocol.commands import Command
from acttui.protocol.frame import Frame, Mark
from acttui.protocol.messages import Closed
from acttui.protocol.reading import Histogram
from acttui.protocol.run_info import RunInfo
from acttui.subjects.pytorch.function import Function
from acttui.subjects.pytorch.record import NOTHING_YET, Record, Snapshot
from acttui.subjects.pytorch.result import ending, summary_lines, why_too_little
from acttui.subjects.pytorch.run import WatchedRun
from acttui.subjects.pytorch.steering import CONTROLS
from acttui.subjects.subject import Pulse, Reply, Subject

_SECONDS_TO_STOP = 3.0


class Handle(Protocol):
    """On a program that is still going."""

    run: WatchedRun

    def toggle_pause(self) -> str | None: ...
    def step_once(self) -> str | None: ...
    def stop_program(self) -> None: ...


class Watched(Subject):
    def __init__(self, run_id: str, source: Handle | tuple[Record, History]) -> None:
        self._id, self._source = run_id, source
        self._handle = handle = None if isinstance(source, tuple) else source
        self._record = source[0] if isinstance(source, tuple) else source.run.record
        self._lock = handle.run.lock if handle else threading.RLock()
        self._browsed: Snapshot | None = None
        self._shown, self._was_told_to_stop = NOTHING_YET, False
        self._past: list[int] = []
        first, _, arguments = self._record.command.partition(" ")
        self.info = RunInfo(
            run_id,
            (first, arguments) if arguments else (first,),
            tuple(CONTROLS.values()),
            is_saved=True,
        )
        takes: dict[type[Command], Callable[[Any], Reply]] = {commands.Browse: self._browse}
        if handle:
            takes |= {
                commands.TogglePause: self._live(lambda _: handle.toggle_pause()),
                commands.StepOnce: self._live(lambda _: handle.step_once()),
                commands.Nudge: self._live(handle.run.steering.nudge),
                commands.Steer: self._live(handle.run.steering.steer),
                commands.StopProgram: self._stop,
            }
        answers: dict[type[probes.Probe[Any]], Callable[[Any], object]] = {
            probes.Curves: self._curves,
            probes.Outputs: self._outputs,
            probes.LayerDetail: self._layer_detail,
            probes.UnitTimeline: self._unit_timeline,
            probes.UpdateRatios: lambda _: [it.update_ratio for it in self._shown.details],
            probes.WeightRows: lambda _: self._shown.weights,
        }
        if self._record.printed is not None:
            answers[probes.Printed] = self._printed
        self.commands = {kind: self._locked(it) for kind, it in takes.items()}
        self.probes = {kind: self._locked(it) for kind, it in answers.items()}

    def _locked(self, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def locked(request: object) -> Any:
            with self._lock, np.errstate(all="ignore"):
                return work(request)

        return locked

    def _live(self, handler: Callable[[Any], Reply]) -> Callable[[Any], Reply]:
        """A change is to the program as it is now, so that is what comes on screen."""

        def handle(command: Command) -> Reply:
            was_in_the_past, self._browsed = self._browsed is not None, None
            if was_in_the_past and isinstance(command, commands.Nudge):
                return "That was a past frame. This is the program now; press again to change it."
            return handler(command)

        return handle

    @property
    def _history(self) -> History:
        return self._source[1] if isinstance(self._source, tuple) else self._source.run.history

    def pulse(self) -> Pulse:
        version = self._handle.run.version if self._handle else 0
        return Pulse(self._record.state, (version, self._browsed and self._browsed.step))

    def work(self) -> float:
        return 1.0 if self._record.has_ended else 0.04

    def read(self) -> Frame:
        with self._lock:
            record = self._record
            stored = self._browsed or record.latest
            shown = self._shown = stored.without_the_past()
            self._past = stored.past
            step = shown.step if self._browsed else record.step
            loss = shown.reading.train if self._browsed else record.reading_now.train
            lost = [Mark(record.not_finite_since, "not finite")] if record.not_finite_since else []
            marks = sorted([*record.marks, *lost], key=lambda mark: mark.step)
            return Frame(
                step=step,
                end=record.step,
                state=record.state,
                reading=replace(shown.reading, train=loss),
                findings=shown.findings,
                values=self._values(shown),
                marks=tuple(marks),
                made=sum(mark.step <= step for mark in marks),
                rate=None if self._browsed else record.steps_a_second,
                warning=self._warning(),
                is_still=self._browsed is not None,
                remark=self._remark(),
                unseen=tuple(record.unseen),
            )

    def _values(self, shown: Snapshot) -> dict[str, tuple[Any, ...]]:
        activations = [(layer.activation, layer.alpha) for layer in shown.reading.layers]
        rate, scale = shown.rate, shown.rate_scale
        if self._handle and not self._browsed:  # what has been asked for, ahead of the next step
            run = self._handle.run
            for at, site in enumerate(run.examiner.sites_in_use[: len(activations)]):
                if site in run.steering.swaps:
                    activations[at] = run.steering.activation_of(site)
            own, scale = run.examiner.training.rate, run.steering.rate_scale
            rate = None if own is None else own * scale
        return {
            "activation": tuple(name for name, _ in activations),
            "alpha": tuple(alpha for _, alpha in activations),
            "lr": (rate,),
            "lr_scale": (scale,),
        }

    def _warning(self) -> str:
        record = self._record
        if record.state == "failed":
            last = next((line for line in reversed(record.printed or []) if line.strip()), "")
            return f"The program {ending(record)}." + (f" View `6` ends: {last}" if last else "")
        return why_too_little(record) if record.fault else ""

    def _remark(self) -> str:
        record = self._record
        if self._browsed:
            return "This is an earlier frame, with no finding. `end` goes to the latest."
        if record.state == "waiting":
            return "Waiting for the program's first training step."
        ended = f"The program {ending(record)}. " if record.state in ("finished", "stopped") else ""
        if record.fault or record.state == "failed":
            return "No finding in what was seen."
        verdict = why_too_little(record) or record.latest.doubt or "Nothing looks wrong."
        return ended + verdict + (" `d` lists what is not shown." if record.unseen else "")

    def _browse(self, browse: commands.Browse) -> None:
        snapshots, here = self._record.snapshots, (self._browsed or self._record.latest).step
        onward = [it for it in snapshots if (it.step - here) * browse.direction > 0]
        if not onward and browse.direction < 0:
            raise InputError("there is no earlier frame")
        is_the_first = browse.to_the_end == (browse.direction < 0)
        chosen = onward[0 if is_the_first else -1] if onward else None
        self._browsed = None if chosen is self._record.latest else chosen

    def _stop(self, _: Command) -> None:
        assert self._handle
        self._was_told_to_stop = True
        self._handle.stop_program()

    def last_word(self) -> Closed:
        record, deadline = self._record, time.monotonic() + _SECONDS_TO_STOP
        while self._was_told_to_stop and not record.has_ended and time.monotonic() < deadline:
            time.sleep(0.02)
        with self._lock:
            back = f"acttui attach {self._id}"
            if record.has_ended:
                parting = f"Saved. Look again with: {back}"
            elif self._was_told_to_stop:
                parting = f"It is still stopping, and gets SIGTERM in 30 s. See it with: {back}"
            else:
                parting = f"It goes on. Come back with: {back}"
            status = 0 if record.state == "stopped" else record.exit_status or 0
            return Closed((*summary_lines(record), parting), status=status)

    # Answers, of the frame that was last read.

    def _function(self, layer: int) -> Function:
        function = self._record.functions[self._shown.details[layer].function]
        alpha = self._shown.reading.layers[layer].alpha
        return function.with_leak(alpha or 0) if function.name == "prelu" else function

    def _has(self, layer: int) -> bool:
        """A view may ask about a layer of a later frame than this one."""
        return layer < len(self._shown.details)

    def _column(self, layer: int) -> int:
        """Its place in the history, which also has the layers of earlier trainings."""
        for past in self._past:
            if past <= layer:
                layer += 1
        return layer

    def _curves(self, _: probes.Curves) -> probes.CurvesSeen:
        seen = self._history.curves()
        by_layer = {
            name: np.delete(getattr(seen.current, name), self._past, axis=1)
            for name in ("dead", "inactive", "grad_norm")
        }
        return replace(seen, current=replace(seen.current, **by_layer))

    def _outputs(self, probe: probes.Outputs) -> list[Histogram]:
        details = self._shown.details
        values = (
            self._function(at).curve(details[at].inputs)[0] for at in probe.layers if self._has(at)
        )
        return [histogram(outputs, probe.bins, skip_zeros=True) for outputs in values]

    def _layer_detail(self, probe: probes.LayerDetail) -> probes.LayerSeen:
        index = probe.layer if self._has(probe.layer) else 0
        detail, function = self._shown.details[index], self._function(index)
        span, samples = inputs_span(detail.inputs), self._history.samples
        z = np.linspace(*span, 161)
        has_flat_tail = function.flat_below is not None
        return probes.LayerSeen(
            inputs=histogram(detail.inputs, probe.input_bins, span=span),
            function=probes.FunctionSeen(function.formula, z, *function.curve(z), has_flat_tail),
            weights=histogram(detail.weights, probe.weight_bins),
            weight_std=float(detail.weights.std(dtype=np.float64))
            if len(detail.weights)
            else np.nan,
            steps=samples["step"],
            z_quantiles=samples["z_quantiles"][:, self._column(index)],
            alphas=samples["alpha"][:, self._column(index)] if function.name == "prelu" else None,
        )

    def _unit_timeline(self, probe: probes.UnitTimeline) -> tuple[Array, Array]:
        hidden = tuple(layer.units for layer in self._record.latest.reading.layers)
        return self._history.inactive_units(hidden, self._column(probe.layer))

    def _printed(self, probe: probes.Printed) -> tuple[list[str], int]:
        lines = self._record.printed or []
        end = max(len(lines) - probe.back, 1)
        return lines[max(end - probe.lines, 0) : end], len(lines)
