"""The real dashboard on a made-up subject, and the messages between them."""

import multiprocessing
import pickle
import re
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest

from acttui.protocol import commands
from acttui.protocol.controls import ControlKey
from acttui.protocol.frame import Frame
from acttui.protocol.messages import Notice, Opened
from acttui.protocol.reading import Fit, Reading
from acttui.protocol.run_info import RunInfo
from acttui.protocol.wire import encode, read_report, read_request
from acttui.subjects.server import Server
from acttui.ui.keys import keys_by_name
from tests.support.desk import at_a_desk
from tests.support.made_up import DAMP, MadeUp
from tests.support.pages import Pipe
from tests.support.terminal import DOWN, LEFT, Terminal

ESCAPE = "\x1b[27u"


@pytest.fixture
def terminal():
    command = [sys.executable, "-m", "tests.support.made_up"]
    with Terminal(command, env={"PYTHONPATH": str(Path(__file__).parents[2])}) as terminal:
        terminal.wait_for(r"Loss ─ train \d")
        yield terminal


def test_its_sites_and_controls_drive_the_dashboard_with_no_engine(terminal):
    assert terminal.line(1).split() == ["yx", "damp", "0", "↑↓", "layer", "all"]
    terminal.press("x", r"left relu .* 4/8")
    terminal.wait_steps(20)
    terminal.press("x", r"Layer left\.gate has 8 of 8 units dead.*followed damp 8")
    terminal.press("x", "damp is at the top of its range")
    terminal.press(f"3{DOWN}{DOWN}", r"Layer right\.gate ─ ✗ 0 dead")
    terminal.press("4", r"left +right")
    terminal.press(" ", "paused")
    assert terminal.quit() == 0
    imported = set(terminal.after_exit.split())
    assert "observe" in imported
    assert not imported & {"net", "train", "data", "scenario", "timeline", "store", "export"}


def test_what_it_cannot_do_is_absent(terminal):
    terminal.press(" xx", "8 of 8 units dead")
    before, step = terminal.text, terminal.step()
    assert re.findall(r"\d \w+", terminal.line(35)) == ["1 overview", "3 units", "4 flow"]
    absent = ("lessons", "Prediction", "outputs", "worst batch", "revive", "goes back", "/s")
    assert [word for word in absent if word in before] == []

    terminal.send(f"2567aArRuf:eLb.><\t\r{LEFT}")
    terminal.press("?", "(?s)damp more.*pause, go on.*esc closes")
    absent = ("activation", "learning", "revive", "settings", "time", "what-if", "lesson", "saved")
    assert [word for word in absent if word in terminal.text] == []

    terminal.press(f"{ESCAPE}4", "(?s)Gradient norm over time.*4 flow")
    assert (terminal.step(), "cannot be done" in terminal.text) == (step, False)
    assert "Update" not in terminal.text
    assert not re.search(r"\bout\b", terminal.text)


def test_a_command_that_is_not_offered_is_refused():
    pipe = Pipe()
    server = Server(MadeUp(), pipe)
    pipe.post(commands.Undo())
    server.turn()
    assert Notice("that cannot be done here", is_error=True) in pipe.reports()


@pytest.mark.parametrize("read", [read_request, read_report])
@pytest.mark.parametrize("contents", [pickle.dumps(Notice("hello")), encode({"type": "Path"})])
def test_only_known_messages_are_read(read, contents):
    with pytest.raises(msgspec.DecodeError):
        read(contents)


def test_an_array_of_objects_is_never_built():
    pipe = Pipe()
    Server(MadeUp(), pipe).turn()
    sent = [encode(report) for report in pipe.reports()][-1]
    assert read_report(sent).frame.reading.layers[0].firing.dtype == np.float64
    with pytest.raises(msgspec.ValidationError, match="OBJECT"):
        read_report(sent.replace(b"<f8", b"|O8"))


class Sparse(MadeUp):
    """It takes many commands, but has no heading, no values, no curves and these sites."""

    def __init__(self, names):
        super().__init__()
        self.info = RunInfo("sparse", controls=(replace(DAMP, form_place=1),))
        self.commands = dict.fromkeys([commands.Steer, commands.WhatIf], lambda _: "done")
        self.probes, self.names = {}, names

    def read(self):
        sites = tuple(self.site(name, 0) for name in self.names)
        return Frame(0, 0, "paused", Reading(sites, Fit(loss=-2.0)))


@pytest.mark.parametrize("count", [0, 1, 30])
def test_a_subject_may_leave_out_nearly_everything(count):
    names = [f"model.encoder.layers.{at}.mlp.act" for at in range(count)]

    async def play(desk):
        assert "sparse" in desk.text
        assert "train -2" in desk.text
        assert ("mlp.act" if count else "No hidden activation") in desk.text
        for key in ("3", "4", "down", "1"):
            await desk.keys(key)
            assert "adds some" not in desk.text
        for key in "fe:wd?":
            await desk.keys(key)
            assert desk.screen is not desk.dashboard
            await desk.pop_screen()

    at_a_desk(Sparse(names), play)


def test_a_control_cannot_take_a_key_that_has_a_meaning():
    subject = MadeUp()
    subject.info = RunInfo("", controls=(replace(DAMP, keys=(ControlKey("q", "quieter", 1),)),))
    with pytest.raises(ValueError, match="`q` is both"):
        keys_by_name(subject.opened(1))


def test_a_subject_that_fails_hangs_up():
    subject, (ours, theirs) = MadeUp(), multiprocessing.Pipe()
    subject.work = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        Server(subject, theirs).run()
    assert (theirs.closed, isinstance(read_report(ours.recv_bytes()), Opened)) == (True, True)
