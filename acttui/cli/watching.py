"""`watch`, `attach` and `check`."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Pipe
from pathlib import Path
from threading import Thread

from acttui.cli.live import has_terminal
from acttui.cli.report import put, say, say_all, warn
from acttui.errors import about
from acttui.store.watched import WatchedFolder
from acttui.subjects.pytorch import background
from acttui.subjects.pytorch.program import check_platform, command_for, title_of
lazy from acttui.cli.junit import Case, is_junit_report, junit_cases
lazy from acttui.guard import Guard
lazy from acttui.probe.link import CLOSELY_VARIABLE, LAST_STEP_VARIABLE
lazy from acttui.protocol.messages import Closed, Quit
lazy from acttui.protocol.wire import encode, read_report
lazy from acttui.subjects.pytorch.keeper import Keeper, reopen
lazy from acttui.subjects.pytorch.result import result_of, summary_lines
lazy from acttui.subjects.pytorch.run import WatchedRun
lazy from acttui.subjects.pytorch.subject import Watched
lazy from acttui.subjects.pytorch.supervisor import Supervisor
lazy from acttui.subjects.server import Server
lazy from acttui.ui.app import Acttui

_EXIT_STATUS = {"healthy": 0, "sick": 1, "failed": 3, "unseen": 3}


def watch(words: list[str], detach: bool, fps: float) -> int:
    command, folder = command_for(words), WatchedFolder.new()
    if detach:
        background.start(folder, title_of(command), command)
        folder.wait_until_listed()
        say(f"Started. See it with: acttui attach {folder.id}")
        return 0
    if not has_terminal():
        return _watch_headless(folder, command)
    ours, theirs = socket.socketpair()
    with theirs:
        background.start(folder, title_of(command), command, dashboard=theirs)
    return _show(Connection(ours.detach()), folder, fps)


def _watch_headless(folder: WatchedFolder, command: list[str]) -> int:
    """The program's output is ours, and a dashboard can attach meanwhile."""
    folder.make()
    run = WatchedRun(title_of(command))
    warn(f"no terminal, so no dashboard; see it with: acttui attach {folder.id}")
    _run_here(Supervisor(run, Keeper(folder)), command, {}, None, outlives_a_hang_up=True)
    say_all(summary_lines(run.record))
    return run.record.exit_status or 0


def _run_here(
    supervisor: Supervisor,
    command: list[str],
    variables: dict[str, str],
    output: int | None,
    outlives_a_hang_up: bool = False,
) -> None:
    """A signal that would end acttui is passed on to the program, which is waited for."""
    try:
        supervisor.start(command, variables, output)
    except BaseException:
        supervisor.close()
        raise
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number == signal.SIGHUP and outlives_a_hang_up:
            signal.signal(number, signal.SIG_IGN)
        elif signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda it, _: supervisor.stop_program(it == signal.SIGINT))
    supervisor.run_to_the_end()


def attach(wanted: str | None, fps: float) -> int:
    check_platform()
    folder = WatchedFolder.find(wanted)
    with about(folder.label):
        entry = folder.entry()
    connection = None
    if entry.socket and folder.is_supervised():
        with suppress(OSError):  # it has only just ended
            connection = Client(entry.socket, "AF_UNIX")
    if connection:
        return _show(connection, folder, fps)

    ours, theirs = Pipe()
    Thread(target=Server(Watched(folder.id, reopen(folder)), theirs).run, daemon=True).start()
    return _show(ours, folder, fps)


def _show(connection: Connection, folder: WatchedFolder, fps: float) -> int:
    """With no terminal, only the summary."""
    closed = None
    if has_terminal():
        app = Acttui(connection, fps)
        closed = app.run_to_the_end()
        if closed is None and app.left_while_loading:
            say(f"The program goes on. Come back with: acttui attach {folder.id}")
            return 0
    else:
        with suppress(EOFError, OSError):
            connection.send_bytes(encode(Quit()))
            while not isinstance(report := read_report(connection.recv_bytes()), Closed):
                pass
            closed = report
    if closed is None:
        warn(f"acttui's own process has gone, and the program was left alone; see {folder.folder}")
        return 1
    say_all(closed.lines)
    return closed.status


def check(
    words: list[str], steps: int | None, as_json: bool, junit: Path | None, force: bool
) -> int:
    command = command_for(words)
    inputs = [Path(word) for word in words if os.path.isfile(word)]
    report = junit and Guard(inputs, force).allow(junit, is_junit_report)
    run, started = WatchedRun(title_of(command), keeps_the_past=False), time.monotonic()
    variables = {CLOSELY_VARIABLE: "1", LAST_STEP_VARIABLE: str(steps or 0)}
    _run_here(Supervisor(run), command, variables, sys.stderr.fileno() if as_json else None)
    result, lines = result_of(run.record), list(summary_lines(run.record, verdict=True))
    if as_json:
        put(result.to_json() + "\n")
    else:
        say_all(lines)
    if report:
        problems = [f"{it.kind}: {it.message} To mend it: {it.remedy}" for it in result.findings]
        is_error = result.status in ("failed", "unseen")
        case = Case(time.monotonic() - started, lines if is_error else problems, is_error)
        report.write(junit_cases([run.record.command], [case]))
    return _EXIT_STATUS[result.status]
