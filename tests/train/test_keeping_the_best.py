"""Validation rows, the best step, and which weights are reported."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import acttui
from acttui.protocol import commands as c
from acttui.protocol.probes import Curves
from acttui.scenario.weights_file import read_weights
from acttui.store.reopen import reopen
from acttui.store.runs import find_run
from acttui.train.measure import trace
from tests.support import runs
from tests.support.cli import cli
from tests.support.pages import Bench
from tests.support.runs import event

NOISY = runs.table("small-noisy")
SAME_ROWS = {"source": NOISY, "validation_fraction": 0.15}


def weights(path):
    return {key: it.tobytes() for key, it in read_weights(path).tensors.items()}


def test_own_data_keeps_its_best_weights_and_says_so():
    result = runs.result(source=NOISY)
    assert (result.kept, result.step) == ("best", 3000)
    assert result.test_r2 > 0.55
    then = runs.result(**SAME_ROWS, steps=result.best_step)
    assert (then.kept, then.weights_sha256) == ("last", result.weights_sha256)
    assert (then.validation_loss, then.test_r2) == (result.validation_loss, result.test_r2)
    assert f"best weights, from step {result.best_step}" in cli("run", "--data", NOISY).out


def test_with_steps_every_row_but_the_test_rows_is_trained_on():
    result = runs.result(source=NOISY, steps=3000)
    assert (result.kept, result.best_step, result.data.train_rows) == ("last", None, 240)
    assert result.test_r2 < 0.3


def test_the_three_parts_are_apart_and_the_test_rows_stay():
    both, plain = (
        runs.dataset(source=NOISY, standardize=False, keep=keep) for keep in ("best", "last")
    )
    parts = [set(map(bytes, rows.x)) for rows in both.parts.values()]
    assert [*map(len, parts), len(set.union(*parts))] == [204, 36, 60, 300]
    assert np.array_equal(both.test.x, plain.test.x)
    fitted = runs.dataset(source=NOISY).preprocessing
    assert fitted.mean == pytest.approx(both.train.x[:, :-1].mean(0), abs=1e-6)


def test_the_best_step_is_the_lowest_on_the_curve_and_ignores_the_test_rows():
    assert cli("export", NOISY, "--metrics", "m.csv").status == 0
    curve, done = pd.read_csv("m.csv"), runs.outcome(source=NOISY)
    assert curve.step[curve.validation_loss.idxmin()] == done.result.best_step
    rows = done.trainer.data.validation
    errors = trace(done.case.network, rows.x).logits.T - rows.targets
    assert done.result.validation_loss == pytest.approx(np.square(errors).mean(), rel=1e-5)

    frame, raw = pd.read_csv(NOISY), runs.dataset(source=NOISY, standardize=False, dtype="float64")
    frame.loc[frame.a.isin(raw.test.x[:, 0]) & frame.b.isin(raw.test.x[:, 1]), "y"] *= -1
    frame.to_csv("spoiled.csv", index=False)
    spoiled = runs.result(source="spoiled.csv")
    assert spoiled.test_r2 < 0
    assert spoiled.weights_sha256 == done.result.weights_sha256


def test_stacked_seeds_each_keep_their_own_best():
    plan = runs.scenario(event(60, activation="tanh"), source=NOISY, steps=400, keep="best")
    stacked = runs.on_seeds(plan, range(4))
    alone = [acttui.replay(plan, seed=seed) for seed in range(4)]
    assert [it.weights_sha256 for it in stacked] == [it.weights_sha256 for it in alone]
    assert len({it.best_step for it in stacked}) > 1


def test_the_best_network_has_the_activation_of_its_own_step():
    done = runs.outcome(event(1000, activation="sine"), source=NOISY)
    assert done.result.best_step < 1000
    assert [layer.activation for layer in done.result.layers] == ["relu"] * 2


def test_a_saved_run_exports_its_best_or_any_step():
    run = runs.saved(source=NOISY, at=700, hidden=[32, 32])
    expected = runs.result(**SAME_ROWS, steps=700, keep="best")
    said = cli("export", run.id, "--weights", "default.safetensors", "--scenario", "s.toml").out
    assert f"best, from step {expected.best_step}" in said
    for step in ("best", expected.best_step, 333):
        assert cli("export", run.id, "--weights", f"{step}.safetensors", "--step", step).status == 0
    assert weights("default.safetensors") == weights("best.safetensors")
    assert weights("default.safetensors") == weights(f"{expected.best_step}.safetensors")
    assert weights("333.safetensors") == {
        key: it.tobytes()
        for key, it in runs.tensors(runs.outcome(**SAME_ROWS, steps=333).trainer).items()
    }
    replayed = acttui.replay("s.toml")
    assert (replayed.weights_sha256, replayed.notes) == (expected.weights_sha256, [])
    assert cli("predict", run.id, NOISY).out == cli("predict", "best.safetensors", NOISY).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["dead-relu", "--step", "best"], "no validation rows"),
        (["dead-relu", "--step", "99999"], "only reached step"),
        (["dead-relu", "--step", "soon"], "a step's number, or best"),
        (["xor4", "--set", "keep=best"], "at least 6 validation rows"),
    ],
)
def test_a_step_that_is_not_there_is_refused(arguments, said):
    ran = cli("export", *arguments, "--weights", "w.safetensors")
    assert (ran.status, said in ran.err, Path("w.safetensors").exists()) == (2, True, False)


def test_a_tiny_table_trains_on_every_row():
    Path("t.csv").write_text("a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    assert cli("run", "--data", "t.csv", "--record", "r.toml").status == 0
    result = acttui.replay("r.toml")
    assert (result.kept, result.train_accuracy, result.notes) == ("last", 1, [])


def test_compare_ranks_on_the_validation_rows():
    ran = cli("compare", NOISY, "--vary", "lr=0.0001,0.003,0.1", "--seeds", 3, "--csv", "c.csv")
    by_rate = pd.read_csv("c.csv").groupby("lr").validation_loss
    _, heading, *ranking = ran.out.splitlines()[:5]
    assert "validation loss" in heading
    assert [it.split()[0] for it in ranking] == [
        f"lr={it}" for it in by_rate.median().sort_values().index
    ]


def test_the_dashboard_marks_the_best_step_and_goes_to_any():
    bench = Bench(runs.scenario(**SAME_ROWS, steps=900))
    bench.run_to_the_end()
    best = runs.result(**SAME_ROWS, steps=900, keep="best")
    text = bench.text()
    assert (f"◆ best {best.best_step}" in text, text.count("◆")) == (True, 2)
    assert f"epoch {900 * 32 / 204:.0f} " in text
    bench.do(c.GoTo())
    assert runs.sha(bench.run.cursor) == best.weights_sha256
    assert bench.do(c.GoTo(17)).step == 17
    assert f"◆ best check {best.best_step}" in bench.text()
    bench.chosen.shows_score = True
    assert f"R² ─ train {bench.frame.reading.train.score:.3f}"[:-1] in bench.text()
    bench.subject.close()
    resumed = Bench(find_run(None).id)
    assert resumed.do(c.GoTo()).step == best.best_step


FAR_CHECKS = {"source": "gauss", "samples": 10_000, "keep": "best", "steps": 50}


@pytest.mark.parametrize("ruin", [event(40, lr=1e3), event(50, init="zeros")])
def test_a_change_between_checks_does_not_lose_the_weights_before_it(ruin):
    before = runs.result(**FAR_CHECKS | {"steps": ruin.step})
    result = runs.result(ruin, **FAR_CHECKS)
    assert (result.best_step, result.weights_sha256) == (ruin.step, before.weights_sha256)
    assert result.validation_loss == before.validation_loss

    bench = Bench(runs.scenario(ruin, **FAR_CHECKS))
    bench.run_to_the_end()
    assert bench.run.outcome().result.weights_sha256 == before.weights_sha256
    bench.do(c.GoTo())
    assert runs.sha(bench.run.cursor) == before.weights_sha256


def test_a_change_at_every_step_is_not_checked_at_every_step():
    ramp = [event(step, lr=0.001 + step * 1e-6) for step in range(1, 1000)]
    cursor = Bench(runs.scenario(*ramp, **FAR_CHECKS | {"steps": 1000})).run.cursor
    cursor.run_to(cursor.branch.after_events(1000))
    checked = np.array(sorted(cursor.checks.figures))
    assert 16 <= (checked >= 512).sum() <= 32
    assert (np.diff(checked) <= np.maximum(checked[1:] / 32, 1)).all()


def test_an_undone_change_leaves_no_check_that_a_replay_would_lack():
    bench = Bench(runs.scenario(event(40, lr=1e3), **FAR_CHECKS))
    bench.run_to_the_end()
    assert [*bench.run.cursor.checks.figures] == [0, 40]
    bench.do(c.Undo())
    bench.run_to_the_end()
    assert (bench.frame.step, [*bench.run.cursor.checks.figures]) == (50, [0])


def test_undoing_a_key_at_the_last_step_still_gives_the_best_weights():
    bench = Bench(runs.scenario(event(40, lr=1e3), **FAR_CHECKS))
    bench.run_to_the_end()
    bench.do(c.Steer({"init": "zeros"}))
    bench.do(c.Undo())
    result = bench.run.outcome().result
    assert (result.step, result.kept, result.best_step) == (50, "best", 40)


@pytest.mark.parametrize("step", [10, 45])
def test_a_run_that_was_left_rewound_says_that_its_weights_are_not_the_best(step):
    bench = Bench(runs.scenario(event(40, lr=1e3), **FAR_CHECKS))
    bench.run_to_the_end()
    bench.do(c.GoTo(step))
    said = f"of step {step} of 50; its best check was at step 40"
    assert said in bench.subject.commands[c.Export](c.Export("weights", "k.safetensors", False))
    bench.subject.close()
    Path("new.csv").write_text("x1,x2\n0,0\n")
    for command in ("export latest --weights w.safetensors", "predict latest new.csv"):
        assert said in cli(*command.split()).err


def test_the_screen_and_the_result_agree_on_overfitting(tmp_path):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 20))
    sick = inputs[:, 0] + inputs[:, 1] + rng.normal(size=300) > 0
    pd.DataFrame(inputs).add_prefix("x").assign(sick=sick).to_csv(tmp_path / "t.csv", index=False)
    bench = Bench(runs.scenario(source=str(tmp_path / "t.csv"), keep="best", steps=300))
    bench.run_to_the_end()
    kept = bench.run.outcome().result
    assert len(bench.do(c.GoTo()).findings) == len(kept.findings) == 0
    seen = 0
    for step in range(kept.best_step, 300, 20):
        if bench.do(c.GoTo(step)).findings:
            seen += 1
            assert "B goes to the best step" in bench.text()
            assert "F finds" not in bench.text()
    assert seen


def test_the_epoch_follows_a_change_of_batch_size():
    bench = Bench(runs.scenario(event(10, batch_size=0), samples=500, steps=13))
    assert bench.run_to_the_end().epoch == pytest.approx(10 * 32 / 400 + 3)


def test_the_curves_of_a_large_set_come_from_many_rows():
    settings = {"source": "moons", "noise": 0.3, "samples": 25_000, "hidden": [200, 200]}
    bench = Bench(runs.scenario(**settings, steps=600))
    bench.run_to_the_end()
    while not bench.look({Curves()}).reading.exact:
        bench.turn()
    curve = bench.seen[Curves()].current
    step, loss = next(it for it in zip(curve.steps, curve.test, strict=True) if it[1] > 0)
    assert step < 600
    assert loss == pytest.approx(runs.result(**settings, steps=int(step)).test_loss, rel=1e-5)


def few_rows(name, noise, rows=45):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (rows, 4))
    y = np.sin(2 * x[:, 0]) if not noise else x[:, 0] + noise * rng.normal(size=rows)
    np.savez(name, x=x if noise else x[:, :1], y=y)
    return name


def test_a_regression_on_few_rows_stops_early_only_if_they_are_noisy():
    noisy, clean = (runs.result(source=few_rows("d.npz", noise)) for noise in (1, 0))
    assert (noisy.data.train_rows, noisy.data.validation_rows) == (36, 0)
    assert noisy.step < 200 < clean.step
    assert (f"stop at step {noisy.step}" in noisy.notes[0], clean.test_r2 > 0.95) == (True, True)
    memorized = runs.result(source=few_rows("d.npz", 1), keep="last")
    assert noisy.test_loss < 0.7 * memorized.test_loss


def test_a_chosen_length_is_the_same_everywhere_and_is_not_handed_on():
    source = few_rows("d.npz", 1)
    alone = runs.result(source=source, seed=1)
    assert cli("compare", source, "--seeds", 2, "--json").objects[1]["step"] == alone.step
    saved = runs.saved(source=source, seed=1, hidden=[32, 32], at=0)
    assert f"stopped at step {alone.step}" in cli("resume").out
    assert cli("export", "latest", "--scenario", "r.toml").status == 0
    assert acttui.replay("r.toml").weights_sha256 == alone.weights_sha256
    assert reopen(saved).run.edited({"source": "digits"}).settings.steps is None


def test_a_cure_on_few_rows_stops_in_time_too():
    source = few_rows("d.npz", 1)
    after = cli("fix", source, "--set", "lr=1e-7", "--json", "--out", "m.toml").objects[0]["after"]
    assert after["step"] < 200
    assert acttui.replay("m.toml").weights_sha256 == after["weights_sha256"]
