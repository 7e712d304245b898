"""Starting the user's program with the probe on its path, and stopping it."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from acttui import probe
from acttui.environment import users_environment
from acttui.errors import InputError, about
from acttui.text import quoted

_STOPPING = ("SIGINT", "SIGTERM", "SIGKILL")


def check_platform() -> None:
    if os.name != "posix":
        raise InputError("watching a program needs Linux or macOS; on Windows, use WSL")


def command_for(words: list[str]) -> list[str]:
    """A script runs with the `python` on PATH, and anything else as it is."""
    check_platform()
    if not words:
        raise InputError("give a script, such as train.py, or -- and a command")
    if not words[0].endswith(".py"):
        if not shutil.which(words[0]):
            raise InputError(f"{quoted(words[0])} is no command on PATH, and no .py script")
        return words
    with about(words[0]), Path(words[0]).open("rb"):
        pass
    python = shutil.which("python") or shutil.which("python3")
    if not python:
        raise InputError("there is no `python` on PATH; name one: -- /path/to/python train.py")
    return [python, *words]


def title_of(words: list[str]) -> str:
    """Without the interpreter, if a script follows it."""
    first = Path(words[0]).name
    runs_a_script = first.startswith("python") and len(words) > 1 and words[1].endswith(".py")
    return shlex.join(words[1:] if runs_a_script else [first, *words[1:]])


@contextmanager
def _children_heed_sigint() -> Iterator[None]:
    """A script's background job ignores it, and so would a child; a handler is not inherited."""
    is_ignored = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
    if is_ignored:
        signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        if is_ignored:
            signal.signal(signal.SIGINT, signal.SIG_IGN)


class Program:
    def __init__(
        self, command: list[str], variables: dict[str, str], output: IO[bytes] | int | None
    ) -> None:
        """It has a session of its own, so that a terminal's hang-up does not reach it."""
        environment = users_environment() | variables
        folders = (str(Path(probe.__file__).parent / "boot"), environment.get("PYTHONPATH"))
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        with about(command[0]), _children_heed_sigint():
            self._process = subprocess.Popen(
                command, env=environment, stdout=output, stderr=output, start_new_session=True
            )
        self.stopped_at: float | None = None
        self._signals_sent = 0

    @property
    def exit_status(self) -> int | None:
        """As a shell gives it."""
        status = self._process.poll()
        return 128 - status if status and status < 0 else status

    @property
    def has_had_sigterm(self) -> bool:
        return self._signals_sent > 1

    def stop(self, gently: bool = True) -> None:
        """As ctrl+c would, so that it can save its work. Each further call is firmer."""
        self._signals_sent = max(self._signals_sent, not gently)
        with suppress(ProcessLookupError, PermissionError):
            name = _STOPPING[min(self._signals_sent, len(_STOPPING) - 1)]
            os.killpg(self._process.pid, signal.Signals[name])
        self._signals_sent += 1
        self.stopped_at = time.monotonic()
