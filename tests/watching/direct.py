"""A probe joined straight to a run, with no socket, so that a test can steer at an exact step."""

import json
from contextlib import contextmanager
from unittest import mock

from acttui.probe.probe import Probe
from acttui.probe.schedule import Look, Schedule
from acttui.subjects.pytorch.run import WatchedRun


class DirectLink:
    backlog = 0

    def __init__(self, run):
        self._run = run

    def send(self, header, losses=b"", samples=b""):
        self._run.receive((json.loads(json.dumps(header)), losses, samples))

    def receive(self, patience):
        while self._run.orders:
            yield json.loads(json.dumps(self._run.orders.popleft())), b"", b""

    def flush(self, patience):
        pass

    def close(self):
        pass


@contextmanager
def watched(every=1):
    """A frame at every so many steps. An order takes effect after the step that follows it."""
    run = WatchedRun("train.py")
    probe = Probe(lambda: DirectLink(run))

    def plan(_, step, now):
        return Look.NOTHING if step % every else Look.FRAME

    with (
        mock.patch.object(Schedule, "plan", plan),
        mock.patch("acttui.probe.probe._LISTENING_SECONDS", 0),
        mock.patch("acttui.subjects.pytorch.run._SNAPSHOT_SECONDS", 0),
    ):
        probe.install()
        try:
            yield run
        finally:
            probe.remove()
    run.end("finished", 0)
    assert not run.record.fault, run.record.fault
