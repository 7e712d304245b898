"""Stands between a program's probe and any dashboards, for as long as the program runs."""

import select
import shutil
import socket
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from acttui.errors import InputError
from acttui.probe.link import SOCKET_VARIABLE, Link, LinkClosedError
from acttui.protocol.frame import State
from acttui.store.watched import WatchedFolder
from acttui.subjects.pytorch.keeper import Keeper
from acttui.subjects.pytorch.printed import Printed
from acttui.subjects.pytorch.program import Program
from acttui.subjects.pytorch.run import WatchedRun
from acttui.subjects.pytorch.subject import Watched
from acttui.subjects.server import Server

PROBE_SOCKET, DASHBOARD_SOCKET = "probe", "dashboard"
_TURN_SECONDS, _QUICK_STEPS_A_SECOND = 0.04, 5
_LONGEST_PAUSE_OF_RANKS = 60
_SECONDS_AFTER_THE_LAST_STEP, _SECONDS_BETWEEN_SIGNALS = 5, 30


def socket_folder() -> Path:
    """Only the user can enter it. A socket's path must be short, and TMPDIR may not be."""
    return Path(tempfile.mkdtemp(prefix="acttui-", dir="/tmp"))


def listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o600)
    listener.listen()
    listener.setblocking(False)
    return listener


class Supervisor:
    def __init__(self, run: WatchedRun, keeper: Keeper | None = None) -> None:
        """With no `keeper`, nothing is saved and no dashboard can attach."""
        self.run, self._keeper = run, keeper
        self.sockets = socket_folder()
        self._probes = listen(self.sockets / PROBE_SOCKET)
        self._dashboards = listen(self.sockets / DASHBOARD_SOCKET) if keeper else None
        self._program: Program | None = None
        self._printed: Printed | None = None
        self._link: Link | None = None
        self._servers: list[threading.Thread] = []
        self._paused_at: float | None = None
        self._last_step_at: float | None = None
        self._has_had_a_probe = self._was_stopped = self._could_not_start = False

    def start(
        self, command: list[str], variables: dict[str, str], output: WatchedFolder | int | None
    ) -> None:
        """`output` is a folder to keep the program's output in, a descriptor, or None for ours."""
        stream: IO[bytes] | int | None
        if isinstance(output, WatchedFolder):
            lines = self.run.record.printed = list[str]()
            self._printed = Printed(output, lines)
            stream, variables = self._printed.file, variables | {"PYTHONUNBUFFERED": "1"}
        else:
            stream = output
        socket_path = {SOCKET_VARIABLE: str(self.sockets / PROBE_SOCKET)}
        self._program = Program(command, variables | socket_path, stream)

    def fail_to_start(self, why: str) -> None:
        self.run.record.printed, self._has_had_a_probe, self._could_not_start = [why], True, True

    def take_link(self, link: Link) -> None:
        self._link, self._has_had_a_probe = link, True

    def serve(self, connection: Connection) -> None:
        assert self._keeper
        with self.run.lock:
            server = Server(Watched(self._keeper.folder.id, self), connection)
        self._servers.append(threading.Thread(target=server.run, daemon=True))
        self._servers[-1].start()

    def toggle_pause(self) -> str | None:
        self.run.steering.check_alive()
        if self._paused_at is not None:
            self._go_on()
            return None
        # A quick program makes one more step, so that the frame on screen is of where it stands.
        if (self.run.record.steps_a_second or 0) > _QUICK_STEPS_A_SECOND:
            return self._pause(after=1)
        return self._pause(after=0) or "It pauses at the end of a step. `space` goes on."

    def step_once(self) -> str | None:
        self.run.steering.check_alive()
        return self._pause(after=1)

    def _pause(self, after: int) -> str | None:
        self._paused_at = time.monotonic()
        self.run.orders.append({"do": "pause", "after": after})
        if self.run.examiner.training.processes > 1:
            return f"A pause lasts at most {_LONGEST_PAUSE_OF_RANKS} s, as other ranks are waiting."
        return None

    def _go_on(self) -> None:
        self._paused_at = None
        self.run.orders.append({"do": "go"})

    def stop_program(self, gently: bool = True) -> None:
        if self.run.record.has_ended:
            return
        self._was_stopped = True
        self._go_on()
        if self._program:
            self._program.stop(gently)
        else:
            self.run.orders.append({"do": "stop"})

    def run_to_the_end(self) -> None:
        """Until the program has ended, and the last dashboard has left."""
        try:
            self._save(always=True)
            is_last_turn = False
            while self._turn() or not is_last_turn:
                is_last_turn = self._has_program_gone()
            with self.run.lock:
                self.run.end(*self._ending())
            self._save(always=True)
            if self._dashboards:
                time.sleep(0.2)  # for one that has just read that the program is running
                self._admit_dashboards()
        finally:
            self.close()
        for server in self._servers:
            server.join()

    def close(self) -> None:
        for end in (
            self._link,
            self._probes,
            self._dashboards,
            self._printed and self._printed.file,
        ):
            if end:
                end.close()
        shutil.rmtree(self.sockets, ignore_errors=True)

    def _has_program_gone(self) -> bool:
        if self._program:
            return self._program.exit_status is not None
        return self._has_had_a_probe and self._link is None

    def _ending(self) -> tuple[State, int | None]:
        status = self._program.exit_status if self._program else None
        if self._could_not_start:
            return "failed", 126
        if self.run.reached_last_step:
            return "finished", 0
        if self._was_stopped and self._program:
            return "stopped", status
        return "failed" if status else "finished", status

    def _turn(self) -> bool:
        """True while there is a probe to hear from."""
        if self._link is None and not self._has_program_gone():
            select.select([self._probes], [], [], _TURN_SECONDS)
        self._admit_probes()
        self._admit_dashboards()
        self._exchange()
        with self.run.lock:
            if self._printed:
                with suppress(OSError, InputError):  # a full disk
                    self.run.version += self._printed.catch_up()
            self.run.notice_a_lull()
            self._mind_the_pause()
            self._mind_the_stop()
        self._save()
        return self._link is not None

    def _admit_probes(self) -> None:
        with suppress(BlockingIOError):
            end, _ = self._probes.accept()
            if not self._has_had_a_probe:
                self.take_link(Link(end))
                return
            end.close()
            with self.run.lock:
                self.run.cannot_see(
                    "Other processes train too. Only the first to do so is watched."
                )

    def _admit_dashboards(self) -> None:
        with suppress(BlockingIOError):
            while self._dashboards:
                end, _ = self._dashboards.accept()
                end.setblocking(True)
                self.serve(Connection(end.detach()))

    def _exchange(self) -> None:
        if self._link is None:
            return
        with suppress(LinkClosedError):  # what it sent before it went is still to be read
            while self.run.orders:
                self._link.send(self.run.orders.popleft())
            self._link.flush(0)
        try:
            for packet in self._link.receive(_TURN_SECONDS):
                with self.run.lock:
                    self.run.receive(packet)
        except Exception as error:
            if not isinstance(error, LinkClosedError):  # hanging up disarms the probe
                self.run.record.fault = traceback.format_exc()
            self._link.close()
            self._link = None

    def _mind_the_pause(self) -> None:
        self._servers = [server for server in self._servers if server.is_alive()]
        if self._paused_at is not None:
            has_ranks = self.run.examiner.training.processes > 1
            is_too_long = has_ranks and time.monotonic() > self._paused_at + _LONGEST_PAUSE_OF_RANKS
            if is_too_long or not self._servers:
                self._go_on()

    def _mind_the_stop(self) -> None:
        program, now = self._program, time.monotonic()
        if program is None or program.exit_status is not None:
            return
        if program.stopped_at is not None:
            may_be_firmer = self.run.reached_last_step or not program.has_had_sigterm
            if may_be_firmer and now > program.stopped_at + _SECONDS_BETWEEN_SIGNALS:
                program.stop()
        elif self.run.reached_last_step:  # and it has caught the exit, or is one part of a launcher
            self._last_step_at = self._last_step_at or now
            if now > self._last_step_at + _SECONDS_AFTER_THE_LAST_STEP:
                program.stop(gently=False)

    def _save(self, always: bool = False) -> None:
        if self._keeper:
            self._keeper.save(self.run, self.sockets / DASHBOARD_SOCKET, always)
