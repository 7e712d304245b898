"""What acttui 0.1.0 stored opens whole. The fixtures were written by that version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import acttui
from acttui.store.folders import runs_folder
from acttui.store.reopen import reopen
from acttui.store.runs import SavedRun
from acttui.train.trainer import START
from tests.support import runs
from tests.support.cli import cli

NAMES = ["saved-run-format-1-table", "saved-run-format-1-branches"]


def installed(name):
    folder = Path(shutil.copytree(runs.FIXTURES / name, runs_folder() / "old"))
    return SavedRun(folder), json.loads((folder / "expected.json").read_text())


def test_a_run_on_a_shipped_table():
    run, known = installed("saved-run-format-1")
    reopened = reopen(run)
    live = reopened.run
    assert runs.sha(live.cursor) == known["weights_sha256"]
    assert list(live.cursor.position) == list(reopened.goal) == known["position"]
    branches = live.timeline.branches
    assert [[event.mark.label for event in it.events] for it in branches] == known["changes"]
    assert [it.history.samples["train_loss"].tolist() for it in branches] == known["train_losses"]
    runs.go_to(live, reopened.goal.step + 20)
    assert live.outcome().result.train_loss == pytest.approx(known["loss_20_steps_on"], rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_it_migrates_and_every_branch_trains_again_to_where_it_ended(name):
    run, known = installed(name)
    assert cli("resume").status == 0
    assert not run.journal().is_format_1
    assert not (run.folder / "arrays.safetensors").exists()
    (run.folder / "table.csv").unlink(missing_ok=True)

    live = reopen(run).run
    assert runs.sha(live.cursor) == known["weights_sha256"]
    assert live.outcome().result.test_loss == pytest.approx(known["test_loss"], rel=1e-9)
    for branch, loss in zip(live.timeline.branches, known["ends"], strict=True):
        live.cursor.go_to(live.timeline.origin, branch)
        assert live.cursor.position == START
        live.cursor.run_to(branch.end)
        assert live.outcome().result.train_loss == pytest.approx(loss, rel=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_its_recording_and_a_new_one_replay_to_its_weights(name):
    run, known = installed(name)
    assert (
        cli("export", "old", "--scenario", "new.toml", "--weights", "new.safetensors").status == 0
    )
    for recording in (run.folder / "recording.toml", "new.toml"):
        assert acttui.replay(recording).train_loss == pytest.approx(known["train_loss"], rel=1e-6)
    old, new = load_file(run.folder / "weights.safetensors"), load_file("new.safetensors")
    assert old.keys() == new.keys()
    assert all(np.array_equal(old[key], new[key]) for key in old)


def test_its_weights_file_predicts_and_trains_on_with_its_own_fillers():
    run, known = installed("saved-run-format-1-table")
    table, weights = run.folder / "table.csv", run.folder / "weights.safetensors"
    assert cli("predict", weights, table).out == cli("predict", "old", table).out
    result = runs.result(source=str(table), weights=str(weights), hidden=[5], steps=0)
    assert result.test_loss == pytest.approx(known["test_loss"], rel=1e-5)


def test_its_data_is_never_fitted_again_behind_it():
    run, known = installed("saved-run-format-1-table")
    shutil.move(run.folder / "table.csv", "moved.csv")
    Path("changed.csv").write_text(Path("moved.csv").read_text().replace("short", "zzz"))
    for arguments in ((), ("--data", "changed.csv")):
        ran = cli("resume", "old", *arguments)
        assert (ran.status, "gone or has changed" in ran.err) == (2, True)
    assert (
        cli(
            "resume", "old", "--data", "changed.csv", "--set", "refit=true", "--set", "missing=NA"
        ).status
        == 0
    )
    assert run.journal().is_format_1
    assert cli("resume", "old", "--data", "moved.csv").status == 0
    assert runs.sha(reopen(run).run.cursor) == known["weights_sha256"]
