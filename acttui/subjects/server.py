"""Joins a subject to a dashboard: commands come in, and frames go out as they are asked for."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from acttui.errors import InputError
from acttui.observe.monitor import Steady
from acttui.protocol.commands import Command, Move
from acttui.protocol.messages import Confirm, Loading, Look, Notice, Quit, Report, Update
from acttui.protocol.probes import Probe
from acttui.protocol.run_info import RunInfo
from acttui.protocol.wire import Connection, encode, packed, read_probe, read_request
from acttui.subjects.subject import Ask, Pulse, Reply, Subject
from acttui.text import printable

_MEASURING_SHARE = 0.07  # of the time, when training could use all of it
_UNWATCHED_SECONDS = 0.25  # between readings for the history, when no frame is asked for
_PROBES_WITHIN = 0.1
_LONG_SEEK_SECONDS = 0.2  # steps on the way are worth showing only if the way is long


class DashboardGoneError(Exception):
    """Not an OSError, which would be taken for trouble with a user's file."""


def send(connection: Connection, report: Report) -> None:
    try:
        connection.send_bytes(encode(report))
    except OSError:
        raise DashboardGoneError from None


def loading_screen(connection: Connection) -> Callable[[str, float], None]:
    """A function to call, as often as is handy, with what is being loaded and how far it is."""
    told, told_at = "", 0.0

    def tell(doing: str, share: float) -> None:
        nonlocal told, told_at
        if doing != told or time.monotonic() - told_at > 0.1:
            told, told_at = doing, time.monotonic()
            send(connection, Loading(printable(doing), share))

    return tell


class Server:
    def __init__(self, subject: Subject, connection: Connection) -> None:
        self.subject, self._connection = subject, connection
        self._announced: RunInfo | None = None
        self._runs = self._carried_out = 0
        self._waiting: deque[Command | Confirm] = deque()
        self._asked: Ask | None = None
        self._probes: list[Probe[Any]] = []
        self._frame_wanted = self._frame_urgent = self._stopping = False
        self._shown: Pulse | None = None
        self._rest_until = self._read_at = self._commanded_at = 0.0
        self._steady = Steady()

    def run(self) -> None:
        """Until the dashboard quits or goes, or `stop` is called."""
        with closing(self._connection), suppress(DashboardGoneError):
            with closing(self.subject):
                self._serve()
            send(self._connection, self.subject.last_word())

    def _serve(self) -> None:
        with suppress(DashboardGoneError):
            while not self._stopping:
                self.turn()
        with suppress(DashboardGoneError):
            deadline = time.monotonic() + self.subject.patience
            while self._is_seeking() and time.monotonic() < deadline:
                self.subject.work()
                self._carry_out_waiting()

    def stop(self, *_: object) -> None:
        self._stopping = True

    def turn(self) -> None:
        self._announce()
        self._receive(patience=self._work())
        self._carry_out_waiting()

    def _is_seeking(self) -> bool:
        return self.subject.pulse().state == "seeking"

    def _announce(self) -> None:
        subject = self.subject
        if subject.info is not self._announced:
            self._announced, self._runs = subject.info, self._runs + 1
            self._probes, self._frame_urgent, self._steady = [], True, Steady()
            send(self._connection, subject.opened(self._runs))

    def _receive(self, patience: float) -> None:
        while not self._stopping:
            try:
                if not self._connection.poll(patience):
                    return
                request = read_request(self._connection.recv_bytes())
            except EOFError, OSError:
                raise DashboardGoneError from None
            patience = 0
            match request:
                case Look(run, probes, at_once) if run == self._runs:
                    self._probes, self._frame_wanted = [*map(read_probe, probes)], True
                    self._frame_urgent |= at_once
                case Quit():
                    self.stop()
                case Command() | Confirm():
                    self._waiting.append(request)

    def _carry_out_waiting(self) -> None:
        """A change is meant for the step that was asked for, so it waits for a seek to end."""
        while self._waiting and (isinstance(self._waiting[0], Move) or not self._is_seeking()):
            self._carried_out += 1
            self._frame_urgent, self._commanded_at = True, time.monotonic()
            try:
                reply = self._handler(self._waiting.popleft())()
            except InputError as error:
                send(self._connection, Notice(printable(str(error)), is_error=True))
                continue
            self._announce()
            if isinstance(reply, Ask):
                self._asked = reply
                send(self._connection, reply.question)
            elif reply:
                report = Notice(printable(reply)) if isinstance(reply, str) else reply
                send(self._connection, report)

    def _handler(self, request: Command | Confirm) -> Callable[[], Reply]:
        if isinstance(request, Confirm) and self._asked:
            asked, self._asked = self._asked, None
            return asked.if_yes
        if isinstance(request, Command) and type(request) in self.subject.commands:
            return partial(self.subject.commands[type(request)], request)
        raise InputError("that cannot be done here")

    def _work(self) -> float:
        """Do the next small piece of work. Gives how long to wait for a command afterwards."""
        if self._frame_urgent and not self._is_seeking():
            is_the_first = self._shown is None
            self._read()
            if is_the_first:  # its probes are on their way, and a huge network's step is long
                return _PROBES_WITHIN
        wait = self.subject.work()
        now, pulse = time.monotonic(), self.subject.pulse()
        is_due = self._frame_wanted or self._frame_urgent
        if pulse.state == "seeking":
            is_due &= now - max(self._read_at, self._commanded_at) > _LONG_SEEK_SECONDS
        elif pulse.state == "running":
            is_due |= now - self._read_at > _UNWATCHED_SECONDS
        if is_due and (pulse != self._shown or self._frame_urgent):
            is_resting = now < self._rest_until and pulse.state in ("running", "seeking")
            if is_resting and not self._frame_urgent:
                return min(wait, self._rest_until - now)
            self._read()
        return wait

    def _read(self) -> None:
        self._announce()
        # Processor time, so that a slow disk or a suspended process earns no long rest.
        started, subject = time.thread_time(), self.subject
        frame, pulse = subject.read(), subject.pulse()
        is_settled = frame.state != "running" or frame.is_still
        findings = self._steady.filter(
            frame.findings, time.monotonic(), is_settled, (frame.branch, frame.made)
        )
        if self._frame_wanted or self._frame_urgent:
            answers = [(packed(it), packed(subject.probes[type(it)](it))) for it in self._probes]
            frame = replace(frame, findings=tuple(findings))
            send(self._connection, Update(frame, answers, self._carried_out))
            self._shown, self._frame_wanted = pulse, False
            self._frame_urgent = self._frame_urgent and frame.state == "seeking"
        self._read_at = time.monotonic()
        rest = 1 / _MEASURING_SHARE - 1 if pulse.flat_out else 1
        self._rest_until = self._read_at + (time.thread_time() - started) * rest
