"""The guard on every write, and what an interruption leaves."""

import csv
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import acttui
from acttui.errors import InputError
from acttui.guard import Guard
from acttui.store.runs import find_run
from acttui.store.saver import Saver
from acttui.timeline.branching_run import BranchingRun
from acttui.train.replay import scenario_data
from acttui.train.trainer import START, Trainer
from tests.support import runs
from tests.support.cli import cli

ACTTUI = [sys.executable, "-m", "acttui"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and file modes")


@pytest.mark.parametrize(
    "command",
    [
        "run xor --steps 1 --save-weights mine.safetensors",
        "run xor --steps 1 --record mine.safetensors",
        "resume --save-weights mine.safetensors",
        "export xor --set steps=1 --metrics m.csv --script mine.py",
        "compare xor --steps 1 --seeds 1 --csv mine.safetensors",
        "replay linear-collapse --junit mine.safetensors",
        "replay linear-collapse --metrics mine.safetensors",
        "replay linear-collapse --save-weights mine.safetensors",
    ],
)
def test_a_file_is_replaced_only_with_force(command):
    runs.saved()
    Path("mine.safetensors").write_text("mine")
    assert "mine.safetensors exists" in cli(*command.split()).err
    assert {path.name for path in Path().iterdir()} == {"mine.safetensors", "xdg_state_home"}
    assert Path("mine.safetensors").read_text() == "mine"
    assert cli(*command.split(), "--force").status == 0
    assert Path("mine.safetensors").read_bytes() != b"mine"


def test_replay_replaces_its_own_earlier_output_of_the_same_kind_only():
    outputs = "--junit", "r.xml", "--metrics", "m.csv", "--save-weights", "w"
    assert [cli("replay", "linear-collapse", *outputs).status for _ in range(2)] == [0, 0]
    assert cli("replay", "linear-collapse", "--junit", "m.csv").status == 2
    Path("a.toml").write_text("steps = 1")
    Path("b.toml").write_text("steps = 1")
    assert cli("replay", "--junit", "a.toml", "b.toml").status == 2
    assert Path("a.toml").read_text() == "steps = 1"


@pytest.mark.parametrize(
    "command",
    [
        "replay s.toml --metrics t.csv",
        "run s.toml --record s.toml",
        "run s.toml --save-weights linked.csv",
        "export s.toml --out .",
        "export latest --out .",
        "export latest --scenario s.toml",
        "resume --save-weights t.csv",
        "compare xor --vary source=xor,t.csv --csv t.csv",
    ],
)
def test_an_input_is_never_replaced(command):
    shutil.copy(runs.table("dup"), "t.csv")
    os.link("t.csv", "linked.csv")
    cli("run", "t.csv", "--steps", 1, "--save-weights", "model.safetensors")
    Path("s.toml").write_text('[data]\nsource = "t.csv"\n[model]\nweights = "model.safetensors"')
    plan = acttui.load_scenario("s.toml")
    Saver(BranchingRun(plan, scenario_data(plan))).close(START)
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert "is an input" in cli(*command.split(), "--force").err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_a_saved_run_is_never_replaced():
    journal = runs.saved().folder / "run.json"
    assert cli("export", "xor", "--metrics", journal, "--force").status == 2
    assert find_run(None).journal()


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work():
    output = Guard([]).allow(Path("r.toml"))
    Path("r.toml").write_text("theirs")
    with pytest.raises(InputError, match=r"r-2\.toml"):
        output.write("ours")
    assert (Path("r.toml").read_text(), Path("r-2.toml").read_text()) == ("theirs", "ours")


def test_a_failed_export_leaves_the_old_file_and_costs_no_other(monkeypatch):
    def fail_partway(value):
        raise OSError(28, "No space left on device")

    Path("m.csv").write_text("old")
    monkeypatch.setattr("acttui.export.metrics.spreadsheet_safe", fail_partway)
    ran = cli("export", "xor", "--set", "steps=5", "--metrics", "m.csv", "--test", "t", "--force")
    assert (ran.status, ran.err) == (2, "acttui: m.csv: No space left on device\n")
    assert sorted(path.name for path in Path().iterdir()) == ["m.csv", "t"]
    assert Path("m.csv").read_text() == "old"


@posix
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_standard_output_is_added_to(mode):
    Path("ci.log").write_text("earlier\n")
    with Path("ci.log").open(mode) as log:
        command = [*ACTTUI, "replay", "born-dead", "linear-collapse", "--junit", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    lines = Path("ci.log").read_text("utf-8").splitlines()
    assert lines[0].startswith("earlier" if mode == "ab" else "PASS born-dead")
    assert (lines[-2][:12], lines[-1]) == ("<testsuites>", "2 of 2 scenarios passed")


@posix
def test_a_replaced_file_keeps_its_mode():
    Path("w").write_text("private")
    Path("w").chmod(0o600)
    assert cli("run", "xor", "--steps", 1, "--save-weights", "w", "--force").status == 0
    assert stat.S_IMODE(Path("w").stat().st_mode) == 0o600


def test_every_file_is_synced_before_it_is_renamed_and_its_folder_after(monkeypatch):
    events, really_replace = [], os.replace

    def replace(source, target):
        events.append(("rename", Path(source).stat().st_ino, Path(target).parent.stat().st_ino))
        really_replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda it: events.append(("sync", os.fstat(it).st_ino)))
    monkeypatch.setattr(os, "replace", replace)
    runs.saved()
    renames = [at for at, event in enumerate(events) if event[0] == "rename"]
    assert len(renames) >= 4
    for at in renames:
        assert events[at - 1] == ("sync", events[at][1])
        assert os.name == "nt" or events[at + 1] == ("sync", events[at][2])


@posix
@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP", "SIGINT", "SIGPIPE"])
def test_an_interrupted_comparison_keeps_its_finished_rows(ending, jobs):
    command = f"compare xor --steps 50 --seeds 100000 --json --csv c.csv --jobs {jobs}".split()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ACTTUI, *command], start_new_session=True, **pipes) as process:
        assert process.stdout.readline()
        if ending == "SIGPIPE":
            process.stdout.close()
        else:
            os.killpg(process.pid, getattr(signal, ending))
            process.stdout.read()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + getattr(signal, ending))
    with Path("c.csv").open() as file:
        seeds = [int(row["seed"]) for row in csv.DictReader(file)]
    assert seeds
    assert seeds == list(range(len(seeds)))


@pytest.fixture
def ctrl_c_at_step_300(monkeypatch):
    advance = Trainer.advance

    def interrupted_advance(trainer, most):
        if trainer.step < 300 <= trainer.step + min(most, 256):
            signal.raise_signal(signal.SIGINT)
        return advance(trainer, most)

    monkeypatch.setattr(Trainer, "advance", interrupted_advance)
    return lambda: monkeypatch.setattr(Trainer, "advance", advance)


def test_ctrl_c_on_a_headless_run_writes_its_files(ctrl_c_at_step_300):
    ran = cli("run", "--steps", 10**8, "--save-weights", "w.safetensors", "--record", "r.toml")
    ctrl_c_at_step_300()
    assert (ran.status, "interrupted at step" in ran.out, "PASS" in ran.out) == (130, True, False)
    replayed = acttui.replay("r.toml")
    assert replayed.step >= 300
    assert replayed.weights_sha256 == runs.result(weights="w.safetensors", steps=0).weights_sha256


@pytest.mark.usefixtures("ctrl_c_at_step_300")
def test_an_interrupted_replay_reports_what_finished_and_what_did_not():
    assert cli("replay", "born-dead", "dead-relu", "--junit", "r.xml").status == 130
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert [[it.tag for it in case] for case in suite] == [[], ["error"]]
