"""The real processes are killed, and the run is resumed."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import acttui as api
from acttui.store.reopen import reopen
from acttui.store.runs import find_run
from tests.support import runs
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


@pytest.mark.parametrize("ending", ENDINGS)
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


def test_a_kill_loses_at_most_five_seconds():
    with acttui("run", "--speed", "100") as terminal:
        terminal.wait_until(lambda: terminal.step() > 650)
        os.killpg(terminal.process.pid, signal.SIGKILL)
        terminal.wait_exit()
        assert reopen(find_run(None)).goal.step >= terminal.step() - 500


def test_a_kill_in_the_middle_of_a_save():
    with acttui("run", "--hidden", "1024,1024", "--steps", "9999") as terminal:
        terminal.wait_for("▶ step")
        terminal.press("a", "leaky_relu")
        worker, folder, deadline = terminal.worker(), find_run(None).folder, time.monotonic() + 90
        while True:
            assert time.monotonic() < deadline
            if any(folder.glob(".partial-*latest*")):
                worker.suspend()
                if any(folder.glob(".partial-*latest*")):
                    break
                worker.resume()
        os.killpg(terminal.process.pid, signal.SIGKILL)
        terminal.wait_exit()
    assert any(folder.glob(".partial-*"))
    reopened = reopen(find_run(None))
    cursor = reopened.run.cursor
    cursor.run_to(reopened.goal)
    assert [event.mark.label for event in cursor.events_made] == ["leaky_relu"]
    assert (
        runs.sha(cursor)
        == runs.result(
            *cursor.events_made, hidden=[1024, 1024], steps=reopened.goal.step
        ).weights_sha256
    )


@pytest.fixture
def ssh(needs, tmp_path):
    """The command that logs in to a throwaway sshd on loopback."""
    sshd = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")
    ready = sshd and shutil.which("tmux") and (os.geteuid() or Path("/run/sshd").is_dir())
    needs(ready, "openssh-server and tmux")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
    )
    Path("known_hosts").write_text(f"[127.0.0.1]:{port} {Path('host.pub').read_text()}")
    server = subprocess.Popen(
        [sshd, "-D", "-e", "-f", tmp_path / "sshd_config"], stderr=subprocess.PIPE
    )
    assert b"listening" in server.stderr.readline()
    variables = [f"{name}={os.environ[name]}" for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME")]

    def command(*remote):
        return [
            *(
                "ssh",
                "-t",
                "-F",
                "none",
                "-p",
                port,
                "-i",
                "user",
                "-o",
                "UserKnownHostsFile=known_hosts",
            ),
            *("-o", "BatchMode=yes", f"{getpass.getuser()}@127.0.0.1"),
            shlex.join(["env", "LANG=C.UTF-8", *variables, *remote]),
        ]

    yield command
    server.terminate()
    server.communicate()


def steer_resize_and_cut(terminal):
    terminal.wait_until(lambda: terminal.step() > 10)
    terminal.press("a", "leaky_relu")
    terminal.resize(90, 28)
    terminal.wait_until(lambda: terminal.line(2).startswith("╭") and terminal.line(2).endswith("╮"))
    step = terminal.step()
    terminal.process.kill()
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
    tmux = ["tmux", "-u", "-f", "/dev/null", "-L", f"acttui-test-{os.getpid()}"]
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
