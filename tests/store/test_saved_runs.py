import errno
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import acttui
from acttui.protocol import commands as c
from acttui.protocol.messages import Confirm
from acttui.store import space
from acttui.store.arrays import read_arrays, write_arrays
from acttui.store.folders import data_folder, runs_folder
from acttui.store.reopen import reopen
from acttui.store.runs import find_run, saved_runs
from acttui.store.saver import Saver
from tests.support import runs
from tests.support.cli import cli
from tests.support.pages import Bench


def save(steps=20, **settings):
    return runs.saved(at=steps, **settings)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_list_name_resume_and_remove():
    first, second = save(20), save(30)
    assert cli("runs", "name", first.id, "[bold]keeper").status == 0
    listed = cli("runs").out
    assert listed.index(second.id) < listed.index("[bold]keeper")
    assert cli("runs", "name", second.id, "[bold]keeper").status == 2
    assert "at step 30" in cli("resume").out
    assert "at step 20" in cli("resume", "[bold]keeper").out
    assert cli("runs", "remove", "[bold]keeper").status == 0
    assert saved_runs() == [second]
    assert cli("runs", "remove", "..").status == 2


def test_headless_resume_finishes_the_scenario():
    session = runs.branching(runs.event(50, lr=0.01), steps=80)
    runs.go_to(session, 20)
    Saver(session).close(session.cursor.position)
    assert cli("resume", "--record", "run.toml").status == 0
    assert (
        runs.result(runs.event(50, lr=0.01), steps=80).weights_sha256
        in Path("run.toml").read_text()
    )


def weights_of(run):
    return runs.sha(reopen(run).caught_up().cursor)


def test_no_run_is_deleted_however_many_there_are():
    first = save(300)
    bench = Bench(runs.scenario(hidden=[2], samples=8))
    for seed in range(60):
        bench.do(c.Steer({"seed": seed + 1}))
    assert len(saved_runs()) == 62
    assert reopen(first).goal.step == 300


def test_over_the_bound_only_what_can_be_trained_again_is_dropped(monkeypatch):
    named, long_run, large = save(200), save(200), save(70, hidden=[300, 300])
    named.rename("keeper")
    before = {run: weights_of(run) for run in saved_runs()}
    monkeypatch.setattr(space, "KEPT_BYTES", 500_000)
    save()
    assert not space.crowding()
    assert {run: weights_of(run) for run in before} == before
    kept = {run: {it.stem for it in run.folder.glob("*.safetensors")} for run in before}
    assert kept == {
        named: {"curves", "latest", "rewind"},
        long_run: {"curves", "latest"},
        large: {"curves"},
    }


def test_when_that_is_not_enough_the_user_is_told_and_chooses(monkeypatch):
    monkeypatch.setattr(space, "KEPT_BYTES", 1)
    monkeypatch.setattr(space, "_MOST_RETRAINING_SECONDS", 0)
    named, other = save(), save(source="moons")
    named.rename("keeper")
    assert (other.folder / "latest.safetensors").exists()
    assert "None has been deleted" in cli("runs").out
    assert "None has been deleted" in cli("resume").out
    assert "Removed 0" in cli("runs", "remove", "--older-than", 1).out
    assert "Removed 1" in cli("runs", "remove", "--older-than", 0).out
    assert (saved_runs(), len([*data_folder().iterdir()])) == ([named], 1)


def test_two_instances_do_not_collide():
    run = save()
    first, second = Bench(run.id), Bench(run.id)
    assert first.subject.live.saver.run == run != second.subject.live.saver.run
    assert "copy" in second.notices[0].text
    first.do(c.Nudge("lr", 1, None))
    second.do(c.Nudge("activation", 1, None))
    labels = [
        reopen(it.subject.live.saver.run).run.cursor.branch.events[0].mark.label
        for it in (first, second)
    ]
    assert labels == ["lr 0.01", "leaky_relu"]
    assert "open in another acttui" in cli("runs", "remove", run.id).err


@pytest.mark.parametrize(
    ("file", "damage", "said"),
    [
        ("run.json", lambda it: it[:-40], "run.json is damaged"),
        ("run.json", lambda it: it.replace(b"0.003", b"0.004"), "wrong checksum"),
        ("run.json", lambda it: b'{"format": 3, "run": 5, "more": []}', "newer acttui"),
        ("curves.safetensors", lambda it: it[:-9], "curves.safetensors is damaged"),
        (
            "curves.safetensors",
            lambda it: it[:-200] + bytes([it[-200] ^ 1]) + it[-199:],
            "wrong checksum",
        ),
    ],
)
def test_a_damaged_or_newer_save_is_refused_by_name_and_left_alone(file, damage, said):
    run = save()
    (run.folder / file).write_bytes(damage((run.folder / file).read_bytes()))
    before, ran = contents(run.folder), cli("resume")
    assert (ran.status, run.id in ran.err, said in ran.err) == (2, True, True), ran.err
    assert cli("runs").status == 0
    assert contents(run.folder) == before


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_no_more_gives_a_notice_and_keeps_the_last_save(monkeypatch, code):
    bench = Bench(runs.scenario())
    bench.train(3)
    before, really_write = contents(find_run(None).folder), Path.write_bytes

    def half_write(path, data):
        really_write(path, data[: len(data) // 2])
        raise OSError(code, "the disk says no")

    with monkeypatch.context() as broken:
        broken.setattr(Path, "write_bytes", half_write)
        bench.train(3)
        assert "Not being saved" in bench.text()
        assert bench.frame.step == 6
        assert contents(find_run(None).folder) == before
    bench.train(1)
    assert "Not being saved" not in bench.text()


def test_a_state_folder_that_cannot_be_made():
    runs_folder().parent.parent.write_text("a file in the way")
    bench = Bench(runs.scenario(steps=30))
    assert bench.run_to_the_end().step == 30
    assert "Not being saved" in bench.text()


def test_a_new_run_asks_first_while_the_old_one_cannot_be_saved(monkeypatch):
    bench = Bench(runs.scenario())
    bench.train(3)

    def refuse(*_):
        raise OSError(errno.ENOSPC, "the disk says no")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    bench.train(4)
    assert bench.do(c.Steer({"seed": 3})).step == 7
    (question,) = bench.questions
    assert "step 7, could not be saved" in question.text
    assert "last save is from step 3" in question.text
    bench.do(Confirm())
    assert (bench.run.scenario.settings.seed, "not saved" in bench.notices[-1].text) == (3, True)


def test_damaged_checkpoints_are_trained_again():
    run = save(200)
    before = weights_of(run)
    for name in ("latest", "rewind"):
        (run.folder / f"{name}.safetensors").write_bytes(b"")
    assert (weights_of(run), len(reopen(run).notes)) == (before, 2)


def test_figures_and_findings_are_stored_by_name():
    bench = Bench(runs.scenario(init="zeros"))
    bench.train(3)
    bench.subject.live.saver.close(bench.playback.bookmark)
    path = find_run(None).folder / "curves.safetensors"
    curves = read_arrays(path)
    del curves["branch.0.dormant"]
    curves["branch.0.from_the_future"] = curves["branch.0.dead"]
    write_arrays(path, curves)
    samples = reopen(find_run(None)).run.cursor.branch.history.samples
    ours = bench.run.cursor.branch.history.samples
    assert samples["findings"].any()
    assert samples[["step", "findings"]].tolist() == ours[["step", "findings"]].tolist()


EDITS = {
    "reversed": lambda frame: frame.iloc[:, ::-1],
    "renamed": lambda frame: frame.replace({"yes": "aye"}),
    "longer": lambda frame: pd.concat([frame, frame[:1]]),
    "removed": None,
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_run_keeps_what_it_was_trained_on(edit):
    shutil.copy(runs.table("tick"), "t.csv")
    cli("run", "t.csv", "--hidden", "4", "--steps", "5", "--save-weights", "w.safetensors")
    run = save(100, source="t.csv", weights="w.safetensors")
    assert cli("export", "latest", "--out", "before").status == 0
    assert len([*Path("before").iterdir()]) == 4
    resumed = cli("resume").out.splitlines()[1:]
    Path("w.safetensors").unlink()
    if EDITS[edit]:
        EDITS[edit](pd.read_csv("t.csv")).to_csv("t.csv", index=False)
    else:
        Path("t.csv").unlink()

    assert cli("resume").out.splitlines()[1:] == resumed
    assert cli("export", "latest", "--out", "after").status == 0
    for name in ("model.safetensors", "model.py"):
        assert Path("after", name).read_bytes() == Path("before", name).read_bytes()
    replayed = acttui.replay(shutil.move("after", "elsewhere") + "/scenario.toml")
    assert (replayed.weights_sha256, replayed.notes) == (weights_of(run), [])
    assert replayed.data.classes == ("no", "yes")


def test_runs_on_the_same_data_share_one_copy_until_the_last_is_removed():
    first, second = save(source="penguins"), save(source="penguins", seed=1)
    first.remove()
    assert len([*data_folder().iterdir()]) == 1
    assert reopen(second).run.data.summary.train_rows == 276
    second.remove()
    assert not [*data_folder().iterdir()]


def test_a_lost_copy_of_the_data_is_made_again_only_from_the_same_source():
    shutil.copy(runs.table("tick"), "t.csv")
    save(source="t.csv")
    (copy,) = data_folder().iterdir()
    copy.write_bytes(b"")
    assert cli("resume").status == 0
    copy.unlink()
    shutil.copy(runs.table("dup"), "t.csv")
    assert "its data" in cli("resume").err


def test_training_on_from_new_data_is_asked_for():
    frame = pd.read_csv(runs.table("absent-is-na"), keep_default_na=False)
    frame.sample(60, random_state=0).to_csv("t.csv", index=False)
    first = save(600, source="t.csv", lr=0.02)
    frame.iloc[::-1, ::-1].to_csv("more.csv", index=False)
    assert cli("resume", "--data", "more.csv", "--set", "steps=0").status == 0

    old, new = (reopen(run).caught_up() for run in (first, find_run(None)))
    assert runs.sha(new.cursor) == runs.sha(old.cursor)
    assert sum(map(len, new.data.parts.values())) == 100
    assert new.outcome().result.test_r2 > 0.95
    held_out = np.vstack([new.data.validation.x, new.data.test.x])
    assert not set(map(bytes, held_out)) & set(map(bytes, old.data.train.x))
    assert "more: stopped at step 3,000" in cli("resume", first.id, "--data", "more.csv").out
    assert "at step 50" in cli("resume", "--data", "more.csv", "--set", "steps=50").out
    assert cli("export", "latest", "--scenario", "s.toml").status == 0
    assert acttui.replay("s.toml").weights_sha256 == weights_of(find_run(None))
