"""`acttui fix`, and the race on screen."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import acttui
from acttui.protocol import commands as c
from acttui.scenario.file import to_toml
from acttui.store.runs import saved_runs
from tests.support import runs
from tests.support.cli import cli
from tests.support.pages import Bench
from tests.support.runs import event
from tests.support.sampling import one_in
from tests.support.setups import HEALTHY, INCURABLE, SICK


def fix_in_words(plan, *options):
    Path("sick.toml").write_text(to_toml(plan, Path.cwd()), "utf-8")
    return cli("fix", "sick.toml", *options)


def fix(plan, *options):
    ran = fix_in_words(plan, "--json", *options)
    return ran.status, ran.objects[0]


def score(result):
    return result["test_accuracy"] if result["data"]["classes"] else result["test_r2"]


@pytest.mark.parametrize("name", one_in(5, (it for it in SICK if it not in INCURABLE)))
def test_a_sick_run_is_repaired_and_its_scenario_replays(name):
    kind, plan = SICK[name]
    status, report = fix(plan, "--out", "mended.toml")
    before, after = report["before"], report["after"]
    assert (status, after["findings"]) == (0, [])
    assert 1 <= len(report["changes"]) <= 4
    if kind != "leak":
        assert score(after) > (score(before) or -np.inf)
    if before["data"]["columns"] == [] and plan.settings.noise is None:
        assert score(after) > 0.9
    (replayed,) = cli("replay", "mended.toml", "--json").objects
    for figure in ("weights_sha256", "step", "test_loss", "findings", "notes", "kept", "best_step"):
        assert replayed[figure] == after[figure]


@pytest.mark.parametrize("name", one_in(2, sorted(INCURABLE)))
def test_it_says_when_nothing_helps(name):
    status, report = fix(SICK[name][1], "--out", "mended.toml", "--budget", 20_000)
    assert (status, report["changes"], Path("mended.toml").exists()) == (1, [], False)
    assert report["tried"]
    assert "works" not in [trial["outcome"] for trial in report["tried"]]


def few_rows(rows, seed, target_of):
    """A run at far too low a rate, on a table with three inputs."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["a", "b", "c"])
    frame.assign(y=target_of(frame, rng.normal(size=rows).round(3))).to_csv("t.csv", index=False)
    return runs.scenario(source="t.csv", lr=1e-6, seed=seed)


def test_a_lucky_trial_on_a_few_validation_rows_is_no_cure():
    plan = SICK["a copy of the class"][1].with_settings({"seed": 11})
    ran = fix_in_words(plan, "--out", "mended.toml")
    assert (ran.status, Path("mended.toml").exists()) == (1, False)
    assert "a fit to 7 validation rows could be luck" in ran.out


@pytest.mark.parametrize("rows", one_in(2, [25, 45, 60, 100]))
@pytest.mark.parametrize("as_target", [np.signbit, np.asarray], ids=["classes", "values"])
def test_on_few_rows_a_signal_is_cured_and_noise_is_not(rows, as_target):
    status, report = fix(few_rows(rows, 1, lambda _, noise: as_target(noise)), "--budget", 20_000)
    assert (status, report["changes"], bool(report["tried"])) == (1, [], True)
    status, report = fix(few_rows(rows, 1, lambda x, noise: as_target(x.a + x.b + noise / 4)))
    assert (status, bool(report["changes"])) == (0, True)
    assert score(report["after"]) > 0.5


def test_a_signal_that_the_yardstick_misses_is_cured_when_the_validation_rows_prove_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 40))
    np.savez("d.npz", x=x, y=(x[:, 0] * x[:, 1] > 0).astype(int))
    assert runs.dataset(source="d.npz").audit.yardstick.finds_nothing
    status, report = fix(runs.scenario(source="d.npz", lr=1e-6))
    assert (status, score(report["after"]) > 0.8) == (0, True)


@pytest.mark.parametrize("seed", [0, 70])
def test_a_cure_is_not_reported_where_the_run_would_keep_its_untrained_weights(seed):
    status, report = fix(few_rows(70, seed, lambda x, noise: x.a + noise > 0), "--budget", 20_000)
    assert report["before"]["best_step"] == 0
    assert status == 1 or report["after"]["best_step"] > 0
    assert (status == 0) == bool(report["changes"])


def test_memorized_noise_with_too_few_test_rows_to_judge_by_is_not_called_well():
    few_rows(35, 2, lambda _, noise: noise)
    ran = cli("fix", "t.csv", "--set", "steps=1000")
    assert "no better than guessing on its 7 test rows: too few to judge by" in ran.out


def test_a_leak_behind_another_fault_is_left_out_and_a_second_one_is_named():
    plan = few_rows(200, 1, lambda x, noise: x.a + x.b + noise / 2 > 0)
    table = pd.read_csv("t.csv")
    table.insert(0, "copy", table.y)
    table.to_csv("t.csv", index=False)
    status, report = fix(plan)
    assert (status, [it["setting"] for it in report["changes"]]) == (0, ["ignore", "lr"])
    table.insert(1, "opposite", ~table.y)
    table.to_csv("t.csv", index=False)
    ran = fix_in_words(plan, "--budget", 3000)
    assert (ran.status, "the column opposite gives y away" in ran.out) == (1, True)


def test_it_says_why_no_cure_could_be_tried():
    shutil.copy(runs.table("copied-target"), "t.csv")
    runs.saved(source="t.csv", at=400)
    Path("t.csv").unlink()
    ran = cli("fix", "latest")
    assert ran.status == 1
    assert re.search(r"No cure could be tried: .*t\.csv", ran.out)


@pytest.mark.parametrize("name", ["defaults", "digits with many dead", "wine, as it comes"])
def test_a_healthy_run_is_left_alone(name):
    status, report = fix(HEALTHY[name])
    assert (status, report["changes"], report["tried"]) == (0, [], [])
    assert report["after"] == report["before"]


def test_the_smallest_change_wins_and_odd_settings_that_do_no_harm_stay():
    odd = {"activation": "mish", "optimizer": "rmsprop", "hidden": [19, 23], "batch_size": 20}
    _, report = fix(runs.scenario(source="circle", lr=1e-7, steps=400, **odd))
    assert [(it["setting"], it["step"]) for it in report["changes"]] == [("lr", 400)]


def test_it_goes_back_to_before_the_damage_and_changes_no_saved_run():
    spike = event(400, lr=0.3), event(430, lr=0.01)
    run = runs.saved(*spike, at=600, source="digits", hidden=[32], lr=0.01, batch_size=64)
    files = {path: path.read_bytes() for path in run.folder.iterdir()}
    assert "back to step 400, before lr 0.3" in cli("fix", "latest", "--out", "m.toml").out
    mended = acttui.load_scenario("m.toml")
    assert (mended.events, acttui.replay(mended).test_accuracy > 0.95) == ((), True)
    assert {path: path.read_bytes() for path in run.folder.iterdir()} == files
    assert len(saved_runs()) == 1


@pytest.mark.parametrize("length", [{}, {"steps": 400}])
def test_the_test_rows_have_no_say(length):
    data = runs.dataset(source="moons", standardize=False)
    reports = []
    for labels in (data.test.targets, 1 - data.test.targets):
        x, x_test = data.train.x[:, :2], data.test.x[:, :2]
        np.savez("d.npz", x=x, y=data.train.targets, x_test=x_test, y_test=labels)
        reports.append(fix(runs.scenario(source="d.npz", lr=1e-6, weight_decay=1, **length))[1])
    honest, spoiled = reports
    assert score(honest["after"]) > 0.9 > 0.1 > score(spoiled["after"])
    assert honest["tried"] == spoiled["tried"]


def test_the_budget_holds():
    _, report = fix(SICK["labels that are noise"][1], "--budget", 2000)
    assert 0 < sum(trial["steps"] for trial in report["tried"]) <= 2050


def test_a_run_is_repaired_when_its_data_file_has_gone():
    shutil.copy(runs.table("small-noisy"), "t.csv")
    runs.saved(source="t.csv", lr=1e-7, at=400, hidden=[16])
    Path("t.csv").unlink()
    after = cli("fix", "latest", "--json", "--out", "m.toml").objects[0]["after"]
    assert (after["test_r2"] > 0.5, after["findings"]) == (True, [])
    assert acttui.replay("m.toml").weights_sha256 == after["weights_sha256"]


def raced(plan):
    bench = Bench(plan)
    bench.run_to_the_end()
    assert "F fi" in bench.text()
    bench.do(c.Fix())
    while not bench.subject.live.repairing.search.is_over:
        bench.subject.live.repairing.search.do_a_slice()
    bench.look()
    return bench


@pytest.mark.parametrize("name", one_in(3, ["rate spike", "one unit for digits", "slow momentum"]))
def test_adopting_on_screen_gives_what_the_command_reports(name):
    plan = SICK[name][1].with_settings({"steps": SICK[name][1].settings.last_step})
    bench, (_, report) = raced(plan), fix(plan)
    for size in ((80, 24), (120, 36), (200, 50)):
        assert f"✓ {report['tried'][0]['label']}" in bench.text(size=size)
        assert f" {report['tried'][0]['label']} ─╯" in bench.text(size=size)
    bench.do(c.EndWhatIf(adopt=True))
    assert runs.sha(bench.run.cursor) == report["after"]["weights_sha256"]
    assert (bench.frame.repair, bench.look().findings) == (None, ())


def test_a_race_can_be_stopped_and_left_and_the_run_is_as_it_was():
    bench = Bench(SICK["rate spike"][1])
    bench.run_to_the_end()
    before = runs.sha(bench.run.cursor)
    bench.do(c.Fix(), c.Nudge("lr", 1))
    assert "first adopt a cure" in bench.notices[-1].text
    assert not bench.frame.repair.verdict
    bench.do(c.EndWhatIf(adopt=False), c.EndWhatIf(adopt=True))
    assert "Stopped after" in bench.frame.repair.verdict
    assert bench.notices[-1].is_error
    bench.do(c.EndWhatIf(adopt=False))
    assert (bench.frame.repair, runs.sha(bench.run.cursor)) == (None, before)
    assert len(bench.run.timeline.branches) == 1


def test_a_network_with_no_hidden_layer_is_given_one():
    plan = runs.scenario(source="xor4", hidden=[], optimizer="sgd", lr=0.5, steps=400)
    status, report = fix(plan)
    assert (status, report["after"]["train_accuracy"]) == (0, 1)
    assert "hidden" in [change["setting"] for change in report["changes"]]
