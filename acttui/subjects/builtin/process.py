"""The process that trains the built-in network. Light to import, so that it can start early."""

import multiprocessing
import signal
from typing import Any

lazy from acttui.subjects.builtin.subject import serve


def _train(connection: Any) -> None:
    # The terminal signals the whole process group. This process outlives those, to save the run:
    # it stops when it is told to, or when the dashboard's end of the pipe closes.
    for name in ("SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    serve(connection)


class TrainingProcess:
    """Must be made before Textual starts: its stand-in for stderr cannot be handed to a child."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_train, args=(theirs,), name="acttui trainer")
        self._process.start()
        theirs.close()  # or neither side would ever see the other go

    def abandon(self) -> None:
        """Stop a process that has nothing to save."""
        self._process.kill()
        self._process.join()

    def close(self) -> None:
        """Hang up, and wait for the process to save the run and go."""
        self.connection.close()
        self._process.join()
