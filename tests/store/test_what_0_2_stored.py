"""Each format that acttui 0.2 stores opens whole. The fixtures were written by that version."""

import json
import shutil
from pathlib import Path

import pytest

import acttui
from acttui.scenario.lessons import load_lesson, parts_of
from acttui.store.folders import state_folder
from acttui.store.lessons_done import lessons_done
from acttui.store.reopen import reopen
from acttui.store.runs import find_run
from tests.support import runs
from tests.support.cli import cli
from tests.support.homework import teachers_lesson
from tests.support.pages import Bench


@pytest.fixture(autouse=True)
def known(private_folders):
    shutil.copytree(runs.FIXTURES / "stored-by-0.2", ".", dirs_exist_ok=True)
    shutil.copytree("state", state_folder())
    return json.loads(Path("expected.json").read_text())


def test_a_saved_run_with_its_data_and_branches(known):
    live = reopen(find_run("kites")).caught_up()
    assert runs.sha(live.cursor) == known["weights_sha256"]
    assert list(live.cursor.position) == known["position"]
    changes = [[event.mark.label for event in it.events] for it in live.timeline.branches]
    assert changes == known["changes"]
    result = live.outcome().result
    assert result.best_step == known["best_step"]
    assert result.test_loss == pytest.approx(known["test_loss"], rel=1e-6)


def test_a_recording_with_its_prepared_rows(known):
    assert acttui.replay("recording.toml").test_loss == pytest.approx(known["test_loss"], rel=1e-6)


@pytest.mark.parametrize("model", ["kites", "weights.safetensors"])
def test_a_run_and_its_weights_predict(known, model):
    assert cli("predict", model, "new.csv").out == known["predictions"]


def test_a_watched_run():
    told = cli("attach", "watched").out
    assert "train.py --bias -9 --steps 10 ended at step 10" in told
    assert "32 of 32 units dead" in told


def test_a_place_in_a_lesson():
    assert Bench(find_run("lesson").id).look().card.page == 2
    assert lessons_done() == {"lesson-2-relu-solves-xor": "begun"}


def test_a_handout_and_its_hand_in():
    assert [len(part.pages) for part in parts_of(load_lesson("class/week.toml"))] == [2, 2]
    (row,) = cli("grade", teachers_lesson(), "ada.toml", "--json").objects
    assert (row["score"], row["out_of"]) == (3, 3)
