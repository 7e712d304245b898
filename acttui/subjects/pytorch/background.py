"""The supervisor as a process of its own, which outlives the terminal that started it."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
lazy from multiprocessing.connection import Connection

from acttui.errors import InputError, about
from acttui.store.watched import WatchedFolder
lazy from acttui.probe.link import Link
lazy from acttui.subjects.pytorch.keeper import Keeper
lazy from acttui.subjects.pytorch.run import WatchedRun
lazy from acttui.subjects.pytorch.supervisor import Supervisor

_NO_END = -1


def start(
    folder: WatchedFolder,
    title: str,
    command: list[str],
    dashboard: socket.socket | None = None,
    probe: socket.socket | None = None,
) -> None:
    """With no `command`, the program is running already, and holds the other end of `probe`."""
    folder.make()
    ends = [end.fileno() if end else _NO_END for end in (dashboard, probe)]
    arguments = [str(folder.folder), title, *map(str, ends), *command]
    # A terminal cannot be the input of a program that outlives it. A pipe or a file can.
    is_piped = bool(command) and sys.stdin is not None and not sys.stdin.isatty()
    with about(folder.label), folder.open_log("errors.log") as errors:
        # The first process only forks, so that the caller is left with no child to wait for.
        subprocess.run(
            [sys.executable, "-P", "-m", __name__, *arguments],
            stdin=None if is_piped else subprocess.DEVNULL,
            stdout=errors,
            stderr=errors,
            pass_fds=[end for end in ends if end != _NO_END],
            start_new_session=True,
            check=False,
        )


def _supervise(
    folder: WatchedFolder, title: str, dashboard: int, probe: int, command: list[str]
) -> None:
    run = WatchedRun(title)
    supervisor = Supervisor(run, Keeper(folder))
    if command:
        try:
            supervisor.start(command, {}, folder)
        except InputError as error:
            supervisor.fail_to_start(str(error))
    else:
        supervisor.take_link(Link(socket.socket(fileno=probe)))
        run.cannot_see(
            "The program's own output stays where it is, and its exit status is not known."
        )
    # Only now, since the program would inherit them.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    os.nice(10)
    if dashboard != _NO_END:
        supervisor.serve(Connection(dashboard))
    supervisor.run_to_the_end()


if __name__ == "__main__" and not os.fork():
    path, title, dashboard, probe, *command = sys.argv[1:]
    _supervise(WatchedFolder(Path(path)), title, int(dashboard), int(probe), command)
