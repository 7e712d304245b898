import errno
import json
import shutil
from pathlib import Path

import pytest

from acttui.live import commands as c
from acttui.store import saved_runs
from acttui.store.saved_format import read_session
from acttui.store.saved_runs import Saver, find_run, runs_folder
from tests.support import runs
from tests.support.cli import cli
from tests.support.pages import Bench

FIXTURE = Path(__file__).parents[1] / "fixtures" / "saved-run-format-1"


def save(steps=20, **settings):
    session = runs.session(hidden=[4], **settings)
    runs.go_to(session, steps)
    saver = Saver(session)
    saver.close(session.runner.position)
    return saver.run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_saved_in_format_1_opens_whole():
    known = json.loads((FIXTURE / "expected.json").read_text())
    reopened = read_session(FIXTURE)
    session = reopened.session
    assert runs.sha(session.runner.trainer) == known["weights_sha256"]
    assert list(session.runner.position) == list(reopened.goal) == known["position"]
    branches = session.timeline.branches
    assert [[change.label for change in it.changes] for it in branches] == known["changes"]
    assert [it.history.samples["train_loss"].tolist() for it in branches] == known["train_losses"]
    runs.go_to(session, reopened.goal.step + 20)
    assert session.outcome().result.train_loss == pytest.approx(known["loss_20_steps_on"], rel=1e-6)


def test_list_name_resume_and_remove():
    first, second = save(20), save(30)
    assert cli("runs", "name", first.id, "[bold]keeper").status == 0
    listed = cli("runs").out
    assert listed.index(second.id) < listed.index("[bold]keeper")
    assert cli("runs", "name", second.id, "[bold]keeper").status == 2
    assert "at step 30" in cli("resume").out
    assert "at step 20" in cli("resume", "[bold]keeper").out
    assert cli("runs", "remove", "[bold]keeper").status == 0
    assert saved_runs.saved_runs() == [second]
    assert cli("runs", "remove", "..").status == 2


def test_headless_resume_finishes_the_scenario():
    session = runs.session(runs.event(50, lr=0.01), steps=80)
    runs.go_to(session, 20)
    Saver(session).close(session.runner.position)
    assert cli("resume", "--record", "run.toml").status == 0
    assert (
        runs.result(runs.event(50, lr=0.01), steps=80).weights_sha256
        in Path("run.toml").read_text()
    )


@pytest.mark.parametrize(("limit", "value", "kept"), [("KEPT_RUNS", 3, 3), ("KEPT_BYTES", 1, 1)])
def test_pruning_spares_named_open_and_unreadable_runs(monkeypatch, limit, value, kept):
    named, unreadable, still_open = save(), save(), Bench(runs.scenario())
    named.rename("keeper")
    (unreadable.folder / "run.json").write_text('{"format": 99}')
    monkeypatch.setattr(saved_runs, limit, value)
    newer = [save() for _ in range(5)]
    assert set(saved_runs.saved_runs()) == {
        named,
        unreadable,
        still_open.worker.saver.run,
        *newer[-kept:],
    }


def test_two_instances_do_not_collide():
    run = save()
    first, second = Bench(run.folder), Bench(run.folder)
    assert first.worker.saver.run == run != second.worker.saver.run
    assert "copy" in second.notices[0].text
    first.do(c.Nudge("lr", 1, None))
    second.do(c.Nudge("activation", 1, None))
    labels = [
        read_session(it.worker.saver.run.folder).session.runner.branch.changes[0].label
        for it in (first, second)
    ]
    assert labels == ["lr 0.01", "leaky_relu"]
    assert "open in another acttui" in cli("runs", "remove", run.id).err


@pytest.mark.parametrize(
    ("file", "damage", "said"),
    [
        ("run.json", lambda it: it[:-40], "run.json is damaged"),
        ("run.json", lambda it: it.replace(b"0.003", b"0.004"), "wrong checksum"),
        ("run.json", lambda it: b'{"format": 2, "run": 5, "more": []}', "newer acttui"),
        ("arrays.safetensors", lambda it: it[:-9], "arrays.safetensors is damaged"),
        (
            "arrays.safetensors",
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
        assert bench.frame.position.step == 6
        assert contents(find_run(None).folder) == before
    bench.train(1)
    assert "Not being saved" not in bench.text()


def test_a_state_folder_that_cannot_be_made():
    runs_folder().parent.parent.write_text("a file in the way")
    bench = Bench(runs.scenario(steps=30))
    assert bench.run_to_the_end().position.step == 30
    assert "Not being saved" in bench.text()


def test_a_run_resumes_without_its_starting_weights_file():
    cli("run", "--hidden", "4", "--steps", "5", "--save-weights", "w.safetensors")
    run = save(weights="w.safetensors")
    Path("w.safetensors").unlink()
    assert (
        Bench(run.folder).do(c.Travel(-1, "end")).reading.train.loss
        == runs.result(hidden=[4], steps=5).train_loss
    )


def test_changed_data_is_pointed_out():
    shutil.copy(Path(saved_runs.__file__).parents[1] / "data/shipped/penguins.csv", "p.csv")
    save(source="p.csv", target="species")
    Path("p.csv").write_text(Path("p.csv").read_text().replace("39.1", "39.2"))
    assert "data has changed" in cli("resume").out
    for command in ("resume --save-weights p.csv", "export latest --metrics p.csv --force"):
        assert "already in use" in cli(*command.split()).err
