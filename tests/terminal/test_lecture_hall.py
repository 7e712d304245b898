"""Homework from end to end, and what terminals do to keys."""

import shlex
import shutil
import subprocess
import time

import psutil

from tests.support.cli import cli
from tests.support.homework import teachers_lesson
from tests.support.terminal import ACTTUI, Terminal, acttui


def test_from_the_teachers_file_through_the_dashboard_to_the_marks():
    lesson = teachers_lesson()
    assert cli("export", lesson, "--handout", "class/week.toml").status == 0
    with acttui("learn", "class/week.toml", "--hand-in", "in/ada.toml", size=(80, 24)) as terminal:
        terminal.wait_for("Welcome to week 3")
        terminal.press("\r", "Will it learn")
        terminal.press("\t", "● Yes")
        terminal.press("\r", "Why is it stuck")
        terminal.press("\t", "● Rate")
        terminal.press("\r", "Mend it")
        terminal.hang_up()
        terminal.wait_exit()
    assert cli("grade", lesson, "in", "--json").objects[0]["score"] == 1
    with acttui("resume", size=(80, 24)) as terminal:
        terminal.wait_for("Mend it")
        terminal.press("+", "locks lr")
        terminal.press(":init_bias=0\r ", "Repaired!")
        terminal.press("\r", "last page")
        assert terminal.quit() == 0
        assert "3 of 3 tasks" in terminal.after_exit
    (row,) = cli("grade", lesson, "in", "--json").objects
    assert (row["file"], row["score"], row["out_of"]) == ("in/ada.toml", 2, 3)
    assert list(row["points"].values()) == ["right", "wrong", "right"]


def test_the_keypad_under_the_kitty_protocol():
    plus, minus, point = "\x1b[57413u", "\x1b[57412u", "\x1b[57409u"
    with acttui("run", "--paused") as terminal:
        terminal.wait_for("lr 0.003")
        terminal.press(plus * 2 + minus, "lr 0.01")
        terminal.press(point, "step 1 ")
        terminal.press(f":lr=0{point}25\r", "lr 0.25")


def test_ctrl_z_suspends_and_the_screen_comes_back():
    with acttui("run") as terminal:
        terminal.wait_for("Loss")
        program = psutil.Process(terminal.process.pid)
        terminal.send("\x1a")
        while program.status() != psutil.STATUS_STOPPED:
            assert time.monotonic() < terminal.started_at + 60
            terminal.idle(0.05)
        assert terminal.mode() == terminal.mode_before
        terminal.idle(0.1)
        terminal.screen.reset()
        program.resume()
        terminal.wait_for("(?s)Loss.*Layers.*q quit")
        terminal.wait_steps(5)
        assert terminal.quit() == 0


def test_inside_tmux_no_more_is_sent_than_a_slow_link_takes(needs, tmp_path):
    needs(shutil.which("tmux"), "tmux")
    tmux = ["tmux", "-u", "-f", "/dev/null", "-L", f"acttui-test-{tmp_path.name}"]
    command = shlex.join([*ACTTUI, "run", "--speed", "max"])
    try:
        with Terminal(
            [*tmux, "new-session", command], size=(80, 25), bits_a_second=64_000
        ) as terminal:
            terminal.wait_for("(?s)Loss.*Layers")
            terminal.idle(1)
            before, started = len(terminal.output), time.monotonic()
            terminal.idle(3)
            assert len(terminal.output) - before < 8000 * (time.monotonic() - started)
            terminal.press("a", "leaky_relu")
    finally:
        subprocess.run([*tmux, "kill-server"], check=False, capture_output=True)
