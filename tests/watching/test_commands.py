"""`check`, `watch` and `attach`, as processes, on a program that is a process too."""

import json
import os
import random
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree as xml

import psutil
import pytest

from acttui.store.watched import WatchedFolder
from tests.support.cli import cli
from tests.support.terminal import ACTTUI, DOWN, END, HOME, LEFT, Terminal, acttui
from tests.terminal.test_stress import ESCAPE, poke


@pytest.fixture(autouse=True)
def program(private_folders, monkeypatch):
    shutil.copy(Path(__file__).with_name("program.py"), "train.py")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS")
    yield
    Path("enough").touch()


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def ending(rank=0):
    return Path(f"ended-{rank}").read_text()


def test_a_program_with_data_workers_ends_as_it_does_alone(monkeypatch):
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text(
        "import importlib.util as u; u.find_spec('torch'); print('mine')"
    )
    monkeypatch.setenv("PYTHONPATH", "own")
    run("python", "train.py", "--workers", "1")
    alone = ending()
    checked = run(*ACTTUI, "check", "--json", "train.py", "--workers", "1")
    assert (checked.returncode, ending()) == (0, alone)
    assert checked.stderr.startswith("mine\ntraining")
    result = json.loads(checked.stdout.removeprefix("mine\n"))
    assert (result["status"], result["step"], result["findings"]) == ("healthy", 40, [])
    assert [(it["name"], it["source"], it["units"]) for it in result["layers"]] == [
        ("1", f"train.py:{line_of('nn.ReLU')}", 32)
    ]
    assert WatchedFolder.all() == []


def test_a_model_that_is_compiled_before_its_first_step():
    checked = run(*ACTTUI, "check", "--json", "train.py", "--compile", "--bias", "-9")
    assert [it["kind"] for it in json.loads(checked.stdout)["findings"]] == ["dead_units"]


def test_training_in_a_forked_process_is_seen_to_its_last_step():
    Path("fork.py").write_text(
        "import multiprocessing, runpy, torch\n"
        "context = multiprocessing.get_context('fork')\n"
        "context.Process(target=runpy.run_path, args=['train.py', None, '__main__']).start()"
    )
    checked = run(*ACTTUI, "check", "--json", "fork.py", "--steps", "330")
    assert json.loads(checked.stdout)["step"] == 330


def line_of(text):
    return next(
        at for at, it in enumerate(Path("train.py").read_text().splitlines(), 1) if text in it
    )


def test_steps_ends_a_sick_program_and_the_report_has_the_remedy():
    checked = run(*ACTTUI, "check", "--steps", "25", "--junit", "r.xml", "train.py", "--bias", "-9")
    assert checked.returncode == 1
    assert "SICK train.py --bias -9 ended at step 25" in checked.stdout
    assert not Path("ended-0").exists()
    failure = xml.parse("r.xml").find(".//failure").text
    assert failure.startswith("dead_units: Layer 1 has 32 of 32 units dead")
    assert f"train.py:{line_of('nn.ReLU')}" in failure


def test_a_crash_is_a_failure_with_its_traceback():
    checked = run(*ACTTUI, "check", "--json", "train.py", "--ending", "crash")
    assert (checked.returncode, json.loads(checked.stdout)["status"]) == (3, "failed")
    assert checked.stderr.rstrip().endswith("ValueError: the program's own error")


def test_a_program_that_never_trains_is_unseen():
    checked = run(*ACTTUI, "check", "--json", "--", "true")
    result = json.loads(checked.stdout)
    assert (checked.returncode, result["status"], result["loss"]) == (3, "unseen", None)
    assert "No training step was seen" in result["notes"][0]


@pytest.mark.slow
def test_two_ranks_end_as_they_do_alone(monkeypatch):
    both = "sh", "-c", "RANK=1 python train.py & RANK=0 python train.py; wait"
    monkeypatch.setenv("MEETING_PLACE", "alone")
    run(*both)
    monkeypatch.setenv("MEETING_PLACE", "checked")
    alone = ending(0), ending(1)
    checked = run(*ACTTUI, "check", "--json", "--", *both)
    result = json.loads(checked.stdout)
    assert (result["status"], result["step"], (ending(0), ending(1))) == ("healthy", 40, alone)
    assert result["notes"] == ["Only rank 0 of 2 is watched."]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check"], "give a script"),
        (["check", "nowhere.py"], "nowhere.py: No such file"),
        (["watch", "--", "no-such-command"], "no command on PATH"),
        (["check", "--junit", "train.py", "train.py"], "this is an input"),
        (["attach"], "no program has been watched"),
    ],
)
def test_bad_input(words, said):
    ran = cli(*words)
    assert (ran.status, said in ran.err) == (2, True)


def test_watch_with_no_terminal_gives_the_exit_status_and_is_kept_like_other_runs():
    watched = run(*ACTTUI, "watch", "train.py", "--ending", "7")
    assert (watched.returncode, "failed with exit status 7" in watched.stdout) == (7, True)
    assert cli("runs", "name", "latest", "mine").status == 0
    assert "train.py --ending 7  failed    40" in cli("runs").out
    assert "failed with exit status 7 at step 40" in cli("resume", "mine").out
    assert "is a watched program" in cli("export", "mine", "--out", "x").err
    frames = WatchedFolder.find("mine").folder / "frames.msgpack"
    frames.write_bytes(frames.read_bytes()[:-9])
    assert "run mine: its frames.msgpack is damaged" in cli("attach").err
    assert cli("runs", "remove", "mine").status == 0
    assert WatchedFolder.all() == []


def test_see_steer_lose_the_link_while_paused_come_back_and_stop():
    with acttui("watch", "train.py", "--bias", "-9", "--until", "enough") as terminal:
        terminal.wait_for("32 of 32 units dead")
        terminal.press("6", r"training \[bold\]now\[/\] +│")
        terminal.press("1r", "revive 32 units")
        terminal.wait_for("Nothing looks wrong")
        terminal.press(DOWN + "a2", "Layer 1: leaky_relu")
        terminal.press("1-", "own lr × 0.3")
        terminal.press(HOME, r"step \d of")
        terminal.press(END + " ", r"paused step [\d,]+ ")
        paused_at = terminal.step()
        terminal.press(".", f"paused step {paused_at + 1:,} ")
        terminal.press(LEFT, f"of {paused_at + 1:,}")

        folder = WatchedFolder.find(None)
        sockets = Path(folder.entry().socket).parent
        for path in (folder.folder, sockets, *sockets.iterdir(), *folder.folder.glob("*.*")):
            assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
        ours = [
            it
            for it in psutil.process_iter(["cmdline"])
            if str(folder.folder) in (it.info["cmdline"] or ())
        ]
        families = {it.family for process in ours for it in process.net_connections("all")}
        assert families == {socket.AF_UNIX}
        assert "still running" in cli("runs", "remove", folder.id).err
        terminal.hang_up()
        terminal.wait_exit()

    with acttui("attach") as terminal:
        terminal.wait_until(lambda: terminal.step() > paused_at + 20)
        terminal.press("q", "still running")
        assert terminal.quit("l") == 0
        assert (
            f"train.py:{line_of('nn.ReLU')}: replace relu with nn.LeakyReLU(0.01)"
            in terminal.after_exit
        )
        assert f"train.py:{line_of('Adam')}: multiply the rate by 0.3" in terminal.after_exit
    with acttui("attach", folder.id) as terminal:
        terminal.wait_for("leaky_relu")
        terminal.press("q", "still running")
        assert terminal.quit("s") == 0
        assert "was stopped at step" in terminal.after_exit
    assert not Path("ended-0").exists()


@pytest.mark.slow
def test_random_keys_harm_neither_the_dashboard_nor_the_program(long):
    rng = random.Random(0)
    with acttui("watch", "train.py", "--bias", "-1.5", "--until", "enough") as terminal:
        terminal.wait_for("waiting|▶")
        for count in range(20_000 if long else 400):
            poke(terminal, rng)
            terminal.idle(0.004)
            assert terminal.process.poll() is None, terminal.after_exit[:6000]
            if count == 20:
                terminal.send(ESCAPE * 3)
                terminal.resize(120, 36)
                terminal.wait_until(lambda: terminal.step() > 0)
            if count % 100 == 99:  # does it still answer? Keys must not pile up on a busy machine
                terminal.resize(120, 36)
                terminal.send(ESCAPE * 3)
                terminal.idle(0.3)
                terminal.press(f"{ESCAPE}:mark{count}", f"mark{count}")
                terminal.send(ESCAPE)
        terminal.resize(120, 36)
        terminal.press(ESCAPE * 3 + "q", "still running")
        assert terminal.quit("s") == 0
        assert "was stopped at step" in terminal.after_exit
        assert "error" not in terminal.after_exit
    assert (WatchedFolder.find(None).folder / "errors.log").read_text() == ""


def test_an_idle_key_does_not_reach_a_dialog_that_is_opened_after_it():
    with acttui("watch", "train.py", "--until", "enough") as terminal:
        terminal.wait_for("▶")
        terminal.press("\r" * 20 + ":typed-here", "typed-here")
        terminal.press(ESCAPE + "q", "still running")
        assert terminal.quit("s") == 0


def test_a_program_that_a_script_started_in_the_background_can_be_stopped_gently():
    command = shlex.join([*ACTTUI, "watch", "--detach", "train.py", "--until", "enough"])
    started = run("sh", "-c", f"{command} & wait")  # such a job starts with SIGINT ignored
    with acttui("attach", started.stdout.split()[-1]) as terminal:
        terminal.wait_for("▶")
        terminal.press("q", "still running")
        assert terminal.quit("s") == 0
        assert "was stopped at step" in terminal.after_exit
    assert "KeyboardInterrupt" in (WatchedFolder.find(None).folder / "output.log").read_text()


def test_a_detached_crash_reaches_whoever_attaches():
    started = run(
        *ACTTUI, "watch", "--detach", "train.py", "--until", "enough", "--ending", "crash"
    )
    with acttui("attach", started.stdout.split()[-1]) as terminal:
        terminal.wait_for("Nothing looks wrong")
        Path("enough").touch()
        terminal.wait_for("failed with exit status 1")
        assert terminal.quit() == 1
        assert "Traceback" in terminal.after_exit
        assert "ValueError: the program's own error" in terminal.after_exit
    with acttui("attach") as terminal:
        terminal.wait_for("✗ failed")
        terminal.press("3", "Dead counts rest")
        assert terminal.quit() == 1


def test_a_paused_program_goes_on_when_acttui_is_killed():
    with acttui("watch", "train.py", "--until", "enough") as terminal:
        terminal.wait_for("Nothing looks wrong")
        terminal.press(" ", "paused")
        folder = WatchedFolder.find(None)
        sockets = Path(folder.entry().socket).parent
        (supervisor,) = (
            it
            for it in psutil.process_iter(["cmdline"])
            if str(folder.folder) in (it.info["cmdline"] or ())
        )
        supervisor.kill()
        assert terminal.wait_exit() == 1
    shutil.rmtree(sockets)
    Path("enough").touch()
    for _ in range(600):
        if Path("ended-0").exists():
            break
        time.sleep(0.05)
    assert ending()
    assert "was killed" in cli("attach").out


def test_a_watched_run_outlives_its_ssh_connection(ssh):
    program = sys.executable, "train.py", "--bias", "-9", "--until", "enough"
    with Terminal(ssh(*ACTTUI, "watch", "--", *program)) as terminal:
        terminal.wait_for("32 of 32 units dead")
        terminal.press("-", "own lr × 0.3")
        step = terminal.step()
        terminal.cut()
    with Terminal(ssh(*ACTTUI, "attach")) as terminal:
        terminal.wait_for("own lr × 0.3")
        terminal.wait_until(lambda: terminal.step() > step + 20)
        Path("enough").touch()
        terminal.wait_for("finished")
        assert terminal.quit() == 0
        assert "multiply the rate by 0.3" in terminal.after_exit
    assert ending()


def make_it_ask():
    Path("train.py").rename("plain.py")
    Path("train.py").write_text("import acttui, plain\nacttui.watch()\nplain.main()")


def test_a_program_whose_launcher_keeps_the_probe_out_can_let_it_in():
    make_it_ask()
    checked = run(*ACTTUI, "check", "--json", "--", "python", "-E", "train.py")
    assert (checked.returncode, json.loads(checked.stdout)["step"]) == (0, 40)
    assert WatchedFolder.all() == []


def test_a_program_can_ask_to_be_watched():
    make_it_ask()
    with subprocess.Popen(
        ["python", "train.py", "--until", "enough"], stderr=subprocess.PIPE, text=True
    ) as program:
        run_id = program.stderr.readline().split()[-1]
        with acttui("attach", run_id) as terminal:
            terminal.wait_for("Nothing looks wrong")
            terminal.press("q", "still running")
            terminal.quit("s")
        assert program.stderr.read().rstrip().endswith("KeyboardInterrupt")
