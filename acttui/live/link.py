"""The dashboard's end of the worker process. Light to import, so the worker can start early."""

import multiprocessing
import signal
from contextlib import suppress
from typing import Any


def _work(connection: Any) -> None:
    # The terminal signals the whole process group. The worker outlives those, to save the run:
    # it stops when it is told to, or when the dashboard's end of the pipe closes.
    for name in ("SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    from acttui.live.worker import serve

    serve(connection)


class Link:
    """Must be made before Textual starts: its stand-in for stderr cannot be handed to a child."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs,), name="acttui trainer")
        self._process.start()
        theirs.close()  # or neither side would ever see the other go

    def send(self, command: object) -> None:
        with suppress(OSError):  # a worker that has gone is noticed by `receive`
            self._connection.send(command)

    def receive(self) -> Any:
        """The worker's next message, or None once it has gone."""
        try:
            return self._connection.recv()
        except (EOFError, OSError):
            return None

    def abandon(self) -> None:
        """Stop a worker that has nothing to save."""
        self._process.kill()
        self._process.join()

    def close(self) -> None:
        """Hang up, and wait for the worker to save the run and go."""
        self._connection.close()
        self._process.join()
