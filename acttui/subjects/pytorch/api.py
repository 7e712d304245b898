"""`acttui.watch()` and `acttui.check()`: the probe in the calling process."""

import socket
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from types import TracebackType
from typing import Self

from acttui.errors import InputError
from acttui.probe import start
from acttui.probe.link import Link
from acttui.store.watched import WatchedFolder
from acttui.subjects.pytorch import background
from acttui.subjects.pytorch.program import check_platform
from acttui.subjects.pytorch.result import CheckResult, result_of, summary_lines
from acttui.subjects.pytorch.run import WatchedRun
from acttui.subjects.pytorch.supervisor import Supervisor
lazy from acttui.probe.probe import Probe


class _InThisProcess:
    probe: Probe | None = None
    run_id = ""
    """Of the run that `watch` has started, if the probe is that one's."""


def _probe_from_outside() -> Probe | None:
    homes = map(sys.modules.get, ("_acttui_probe.start", "acttui.probe.start"))
    return next(filter(None, (getattr(home, "probe", None) for home in homes)), None)


def _arm(end: socket.socket, closely: bool) -> Probe:
    """A process has one probe at a time, so this takes over from any other."""
    for other in (_probe_from_outside(), _InThisProcess.probe):
        if other:
            other.remove("acttui.check() took over, and what followed is not shown.")
    link = Link(end)
    probe = _InThisProcess.probe = Probe(lambda: link, closely)
    _InThisProcess.run_id = ""
    probe.install(late=True)
    probe.reporter.tell()
    return probe


def _check_torch() -> None:
    check_platform()
    if not find_spec("torch"):
        raise InputError("there is nothing to watch: PyTorch is not installed")
    start.check_versions()


def watch() -> str:
    """Start watching this process, for `acttui attach`. Gives the run's id.

    Under `acttui watch` or `acttui check` it reports to those, and gives no id.
    """
    _check_torch()
    if not _probe_from_outside():  # its launcher may have kept the probe out
        start.from_environment(late=True)
    if _probe_from_outside() or _InThisProcess.run_id:
        return _InThisProcess.run_id
    folder, (ours, theirs) = WatchedFolder.new(), socket.socketpair()
    with theirs:
        background.start(folder, Path(sys.argv[0]).name or "python", [], probe=theirs)
    _arm(ours, closely=False)
    folder.wait_until_listed()
    _InThisProcess.run_id = folder.id
    print(f"acttui: watching; see it with: acttui attach {folder.id}", file=sys.stderr)
    return folder.id


class Check:
    """Watches the training inside a `with` block."""

    def __init__(self) -> None:
        self._run = WatchedRun("the block", keeps_the_past=False)

    def __enter__(self) -> Self:
        _check_torch()
        if _InThisProcess.probe and not _InThisProcess.run_id:
            raise InputError("one acttui.check() cannot be inside another")
        if self._run.record.has_ended:
            raise InputError("each `with` block needs an acttui.check() of its own")
        ours, theirs = socket.socketpair()
        supervisor = Supervisor(self._run)
        supervisor.take_link(Link(theirs))
        self._thread = threading.Thread(target=supervisor.run_to_the_end, daemon=True)
        self._thread.start()
        self._probe = _arm(ours, closely=True)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self._probe.remove()
        _InThisProcess.probe = None
        self._thread.join()
        if isinstance(error, Exception):
            self._run.record.state = "failed"

    @property
    def result(self) -> CheckResult:
        if not self._run.record.has_ended:
            raise InputError("the result is ready once the `with` block has ended")
        return result_of(self._run.record)

    def assert_healthy(self) -> None:
        __tracebackhide__ = True
        if self.result.status != "healthy":
            raise AssertionError(str(self))

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self._run.record, verdict=self._run.record.has_ended))


def check() -> Check:
    """`with acttui.check() as run:` watches a block; then `run.result`, `run.assert_healthy()`."""
    return Check()
