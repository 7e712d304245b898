"""The real processes are killed, and the run is resumed."""

import os
import secrets
import shlex
import signal
import subprocess
import sys
import time

import pytest

import acttui as api
from acttui.store.reopen import reopen
from acttui.store.runs import find_run
from tests.support import runs
from tests.support.sampling import one_in
from tests.support.terminal import ACTTUI, Terminal, acttui

ENDINGS = {
    "hang-up": lambda terminal: terminal.hang_up(),
    "SIGHUP to all": lambda terminal: os.killpg(terminal.process.pid, signal.SIGHUP),
    "SIGTERM": lambda terminal: terminal.process.terminate(),
    "SIGTERM to all": lambda terminal: os.killpg(terminal.process.pid, signal.SIGTERM),
    "ctrl+c": lambda terminal: terminal.send("\x03"),
    "dashboard killed": lambda terminal: terminal.process.kill(),
    "worker killed": lambda terminal: terminal.worker().kill(),
    "both killed": lambda terminal: os.killpg(terminal.process.pid, signal.SIGKILL),
}


@pytest.mark.parametrize("ending", one_in(3, ENDINGS))
def test_resume_goes_on_from_where_it_ended(ending):
    with acttui("run", "--speed", "200") as terminal:
        terminal.wait_until(lambda: terminal.step() > 50)
        terminal.press("a", "activation leaky_relu")
        terminal.wait_steps(50)
        terminal.press("+", "lr 0.01 ")
        last_seen = terminal.step()
        assert len(terminal.family()) > 1
        ENDINGS[ending](terminal)
        terminal.wait_exit()
        if ending == "worker killed":
            assert "stopped unexpectedly" in terminal.after_exit
        if ending not in ("hang-up", "dashboard killed", "both killed"):
            assert terminal.mode() == terminal.mode_before

    with acttui("resume", "--paused", "--record", "run.toml") as terminal:
        terminal.wait_for(r"paused step(.|\n)*activation leaky_relu.*lr 0.01(.|\n)*Resumed")
        assert terminal.step() >= last_seen - (400 if "worker" in ending or "both" in ending else 0)
        terminal.send("...")
        terminal.wait_steps(3)
        assert terminal.quit() == 0
    assert len(api.load_scenario("run.toml").events) == 2
    assert api.replay("run.toml").notes == []  # the same bits as a run that was never stopped


@pytest.mark.slow
def test_a_kill_loses_at_most_five_seconds():
    with acttui("run", "--speed", "100") as terminal:
        terminal.wait_until(lambda: terminal.step() > 650)
        os.killpg(terminal.process.pid, signal.SIGKILL)
        terminal.wait_exit()
        assert reopen(find_run(None)).goal.step >= terminal.step() - 500


DIES_WHILE_SAVING = """
import os, signal
from acttui import writing
from acttui.store.saver import Saver
from tests.support import runs

run = runs.branching(runs.event(5, activation="leaky_relu"), hidden=[16])
saver = Saver(run)
runs.go_to(run, 10)
saver.save_all(run.cursor.position)
runs.go_to(run, 30)
writing._sync = lambda path: "latest" in path.name and os.kill(os.getpid(), signal.SIGKILL)
saver.save_all(run.cursor.position)
"""


def test_a_kill_in_the_middle_of_a_save():
    died = subprocess.run([sys.executable, "-c", DIES_WHILE_SAVING], cwd=runs.FIXTURES.parents[1])
    assert died.returncode == -signal.SIGKILL
    folder = find_run(None).folder
    assert any(folder.glob(".partial-*"))
    reopened = reopen(find_run(None))
    cursor = reopened.run.cursor
    assert (cursor.step, reopened.goal.step) == (10, 30)
    cursor.run_to(reopened.goal)
    unbroken = runs.result(runs.event(5, activation="leaky_relu"), hidden=[16], steps=30)
    assert runs.sha(cursor) == unbroken.weights_sha256


def steer_resize_and_cut(terminal):
    terminal.wait_until(lambda: terminal.step() > 10)
    terminal.press("a", "leaky_relu")
    terminal.resize(90, 28)
    terminal.wait_until(lambda: terminal.line(2).startswith("╭") and terminal.line(2).endswith("╮"))
    step = terminal.step()
    terminal.cut()
    return step


def test_over_ssh(ssh):
    with Terminal(ssh(*ACTTUI)) as terminal:
        step = steer_resize_and_cut(terminal)
    deadline = time.monotonic() + 30
    while find_run(None).journal().position[0] < step:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    with Terminal(ssh(*ACTTUI, "resume")) as terminal:
        terminal.wait_for(r"leaky_relu(.|\n)*Resumed")
        assert terminal.step() >= step
        assert terminal.quit() == 0
        assert "acttui resume" in terminal.after_exit


def test_inside_tmux_over_ssh(ssh):
    tmux = ["tmux", "-u", "-f", "/dev/null", "-L", f"acttui-test-{secrets.token_hex(4)}"]
    try:
        with Terminal(
            ssh(*tmux, "new-session", shlex.join(ACTTUI)), env={"TERM": "linux"}
        ) as terminal:
            step = steer_resize_and_cut(terminal)
        with Terminal(ssh(*tmux, "attach", "-d"), env={"TERM": "linux"}) as terminal:
            terminal.wait_for("leaky_relu")
            terminal.wait_until(lambda: terminal.step() > step)
            assert terminal.quit() == 0
    finally:
        subprocess.run(
            ["env", "-u", "TMUX_TMPDIR", *tmux, "kill-server"], capture_output=True, check=False
        )
    assert find_run(None).journal().position[0] > step
