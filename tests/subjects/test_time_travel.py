"""Rewinding, forking, recording and resuming, through the subject's own commands."""

import re
from pathlib import Path

import numpy as np
import pytest

import acttui
from acttui.protocol import commands as c
from acttui.protocol.probes import Curves, UpdateRatios
from acttui.scenario.result import FindingResult
from acttui.store.runs import find_run
from acttui.timeline import timeline
from tests.support import runs
from tests.support.pages import Bench
from tests.support.runs import event
from tests.support.sampling import one_in


def sha(bench):
    return runs.sha(bench.run.cursor)


def place(frame):
    return frame.step, frame.made


TYPED = {
    "activation": ["max(z, 0)**2", "z * sigmoid(alpha * z)"],
    "learn_alpha": [True, False],
    "norm": ["none", "batch", "layer"],
    "dropout": [0.0, 0.3],
    "residual": [True, False],
    "output": ["linear", "tanh", "softplus"],
    "clip_norm": [0.0, 0.1],
    "schedule": ["constant", "cosine", "linear"],
    "schedule_steps": [100, 5000],
    "warmup": [0, 200],
}


def random_command(rng, bench):
    layer = [None, 1, 2][rng.integers(3)]
    direction = int(rng.choice([-1, 1]))
    branch = bench.run.timeline.branches[rng.integers(len(bench.run.timeline.branches))]
    options = [
        *(
            c.Nudge(name, direction, layer)
            for name in ("activation", "alpha", "init", "lr", "optimizer")
        ),
        c.Steer({"revive": str(rng.choice(["redo", "redraw"]))}, layer),
        c.Steer({"batch_size": int(rng.choice([0, 3, 16])), "weight_decay": 0.001}),
        c.Steer({"lr": 1e4, "optimizer": "sgd"}),
        *(
            c.Steer({name: values[rng.integers(len(values))]}, layer)
            for name, values in TYPED.items()
        ),
        *[c.TogglePause()] * 4,
        c.StepOnce(),
        *(c.Travel(direction, distance) for distance in ("step", "stride", "stride", "end")),
        c.Jump(branch.number, *branch.end),
        c.SetWeights((c.WeightValue(layer or 3, 1, int(rng.integers(3)), rng.normal()),)),
        c.NudgeWeight(c.Weight(1, 2, 0), direction),
        c.Undo(),
        c.Restart(),
        c.WhatIf("activation", ["relu", "prelu", "tanh"], layer),
        c.WhatIf("norm", ["none", "batch", "layer"], layer),
        c.NextFuture(1),
        c.GoTo(),
        c.Fix(),
        *(c.EndWhatIf(adopt) for adopt in (True, True, False)),
    ]
    return options[rng.integers(len(options))]


@pytest.mark.parametrize("seed", one_in(3, range(25)))
def test_a_live_run_its_recording_and_its_resumed_copy_agree(seed):
    rng = np.random.default_rng(seed)
    events = [event(40, lr=0.02), event(90, activation="elu"), event(400, alpha=0.5)] * (seed % 2)
    keep = "best" if seed % 5 < 2 else "last"
    data = {"source": "bumps" if seed % 4 > 1 else "moons", "samples": 64, "keep": keep}
    length = {"epochs": 300} if seed % 6 == 1 else {}
    bench = Bench(runs.scenario(*events, **data, **length, hidden=[6, 6], seed=seed))
    for _ in range(55):
        bench.post(random_command(rng, bench))
        for _ in range(rng.integers(6)):
            bench.turn()
        if rng.random() < 0.2:
            bench.look({UpdateRatios(), Curves()})
    bench.playback.paused = True
    bench.do(c.EndWhatIf(adopt=True), *[c.EndWhatIf(adopt=False)] * 2)
    bench.do(c.Export("scenario", "run.toml", overwrite=False))
    reported = bench.run.outcome().result
    live, changes = sha(bench), [it.events for it in bench.run.timeline.branches]

    replayed = acttui.replay("run.toml")
    assert (replayed.weights_sha256, replayed.passed, replayed.notes) == (
        reported.weights_sha256,
        True,
        [],
    )
    assert reported.kept == "best" or reported.weights_sha256 == live

    if seed % 3:  # otherwise, as after a crash, only the journal is up to date
        bench.subject.live.saver.close(bench.playback.bookmark)
    else:
        bench.subject.live.saver.note(bench.playback.bookmark, is_moving=False)
    resumed = Bench(find_run(None).id)
    assert sha(resumed) == live
    assert resumed.run.outcome().result.weights_sha256 == reported.weights_sha256
    assert [it.events for it in resumed.run.timeline.branches] == changes
    for copy in (bench, resumed):  # the optimizer's state and the batch order came along too
        copy.train(5)
    assert sha(resumed) == sha(bench)


def test_the_past_is_exactly_as_it_was():
    plan = runs.scenario(event(150, activation="tanh"), event(300, init="xavier"), steps=1000)
    bench = Bench(plan)
    bench.run_to_the_end()
    for _ in range(50):
        step = bench.do(c.Travel(-1)).step
        if step % 100 == 0 or step == 140:
            then = runs.result(*(it for it in plan.events if it.step <= step), steps=step)
            assert (sha(bench), bench.frame.reading.train.loss) == (
                then.weights_sha256,
                then.train_loss,
            )
    assert step == 0
    assert len(bench.run.timeline.branches) == 1


def test_a_change_in_the_past_branches_and_keeps_the_old_future():
    bench = Bench(runs.scenario(steps=400))
    bench.run_to_the_end()
    old = sha(bench)
    bench.do(c.Jump(0, 100, 0), c.Nudge("lr", 1, None))
    bench.run_to_the_end()
    bench.look({Curves()})
    (dim,) = bench.seen[Curves()].others
    assert (dim.steps[0] >= 100, dim.steps[-1]) == (True, 400)
    assert sha(bench) == runs.result(event(100, lr=0.01), steps=400).weights_sha256
    bench.do(c.Jump(0, 400, 0))
    assert sha(bench) == old


def test_undo_is_the_way_out_of_a_divergence():
    settings = {
        "source": "sine",
        "hidden": [8],
        "activation": "tanh",
        "batch_size": 1,
        "optimizer": "sgd",
        "steps": 900,
    }
    bench = Bench(runs.scenario(**settings))
    bench.train(30)
    bench.do(c.Steer({"lr": 5.0}))
    assert bench.run_to_the_end().state == "diverged"
    bench.do(c.TogglePause())
    assert "go back with `u`" in bench.notices[-1].text
    assert place(bench.do(c.Undo())) == (30, 0)
    assert bench.run_to_the_end().state == "finished"
    assert sha(bench) == runs.result(**settings).weights_sha256
    assert bench.do(c.Jump(0, *bench.run.timeline.branches[0].end)).state == "diverged"


def test_each_future_equals_the_run_that_made_its_change():
    bench = Bench(runs.scenario(steps=200))
    bench.train(20)
    bench.post(c.WhatIf("activation", ["relu", "leaky_relu", "elu"], None))
    while bench.playback.moving:
        bench.turn()
    for cursor, name in zip(bench.run.futures, ["relu", "leaky_relu", "elu"], strict=True):
        assert runs.sha(cursor) == runs.result(event(20, activation=name), steps=200).weights_sha256
    frame = bench.do(c.NextFuture(-1), c.EndWhatIf(adopt=True))
    assert (frame.race, frame.values["activation"], frame.step) == (None, ("elu", "elu"), 200)


def test_restart_takes_the_same_weights_and_the_current_settings():
    bench = Bench(runs.scenario(steps=100))
    bench.train(10)
    bench.do(
        c.Steer({"activation": "tanh", "lr": 0.01}),
        c.Steer({"activation": "elu", "alpha": 0.5}, 2),
        c.Restart(),
    )
    bench.run_to_the_end()
    events = event(0, activation="tanh", lr=0.01), event(0, 2, activation="elu", alpha=0.5)
    assert sha(bench) == runs.result(*events, steps=100).weights_sha256


def test_a_run_goes_on_past_its_last_step():
    bench = Bench(runs.scenario(steps=20))
    assert bench.run_to_the_end().state == "finished"
    bench.do(c.TogglePause())
    assert bench.look().step > 20


def test_checkpoints_keep_to_their_budget_and_stay_spread_out(monkeypatch):
    monkeypatch.setattr(timeline, "CHECKPOINT_BYTES", 300_000)
    run = runs.branching()
    runs.go_to(run, 20_000)
    kept = run.timeline.checkpoints()
    assert sum(it.snapshot.buffer.nbytes for it in kept) <= 300_000
    assert np.diff([0, *sorted(it.position.step for it in kept), 20_000]).max() <= 2048


def test_recordings_are_short_and_say_when_they_differ():
    bench = Bench(runs.scenario())
    bench.train(5)
    bench.do(*[c.Nudge("lr", 1, None)] * 3)
    bench.train(5)
    bench.do(c.Export("test", "run.toml", overwrite=False))
    text = Path("run.toml").read_text()
    assert text.count("[[event]]") == 1
    assert "hidden = [32, 32]\n" in text
    assert len(acttui.replay("run.toml").expectations) >= 3

    Path("run.toml").write_text(
        text.replace("lr = 0.1\n", "lr = 0.1000001\n").replace(np.__version__, "1.0")
    )
    result = acttui.replay("run.toml")
    assert result.passed
    assert ["NumPy 1.0" in result.notes[0], "weights differ" in result.notes[1]] == [True, True]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (c.Nudge("alpha", 1, None), "relu has no α"),
        (c.Steer({"lr": 0.1}, 7), "no layer 7"),
        (c.Steer({"source": "gone.csv"}), "No such file"),
        (c.Steer({"hidden": (16000, 16000)}), "too large"),
        (c.Undo(), "no change"),
        (c.WhatIf("alpha", [0.1, 0.2], None), "no α"),
    ],
)
def test_what_cannot_apply_is_a_notice_and_the_run_goes_on(command, said):
    bench = Bench(runs.scenario(steps=30))
    bench.do(command)
    assert bench.notices[-1].is_error
    assert said in bench.notices[-1].text
    bench.run_to_the_end()
    assert sha(bench) == runs.result(steps=30).weights_sha256


def test_a_large_set_shows_bounds_until_it_has_confirmed_them():
    settings = {"samples": 60_000, "hidden": [64, 64], "init_bias": -1.2, "steps": 0}
    exact, bench = runs.result(**settings), Bench(runs.scenario(**settings))
    assert not bench.frame.reading.exact
    assert re.search(r"≤\d", bench.text())
    bounds = [layer.dead for layer in bench.frame.reading.layers]
    assert all(bound >= layer.dead for bound, layer in zip(bounds, exact.layers, strict=True))
    while not bench.look().reading.exact:
        pass
    assert [it.dead for it in bench.frame.reading.layers] == [it.dead for it in exact.layers]
    assert bench.frame.reading.train.loss == exact.train_loss
    assert not re.search(r"≤\d", bench.text())


def test_a_restart_after_a_long_run_is_diagnosed_like_a_fresh_one():
    plan = runs.scenario(source="xor4", hidden=[2], lr=0.05, steps=40_000)
    seed = next(
        it.seed for it in runs.on_seeds(plan.with_settings({"steps": 400}), range(9)) if it.findings
    )
    bench = Bench(plan.with_settings({"seed": seed}))
    bench.run_to_the_end()
    bench.do(c.Restart(), c.Jump(1, 400, 0))
    assert [finding.kind for finding in bench.frame.findings] == ["rate_too_high", "dead_units"]
    assert len(bench.run.cursor.branch.history.losses.series()[0]) >= 400


def test_restart_from_layers_that_began_with_different_activations():
    bench = Bench(runs.scenario(activation=["elu", "leaky_relu"]))
    bench.train(1)
    frame = bench.do(c.Steer({"activation": "elu", "alpha": 2.0}), c.Restart())
    assert (frame.step, frame.values["alpha"]) == (0, (2, 2))


def test_what_is_asked_during_a_long_seek_happens_at_its_end(monkeypatch):
    monkeypatch.setattr(timeline, "CHECKPOINT_BYTES", 0)
    bench = Bench(runs.scenario(steps=5000))
    bench.run_to_the_end()
    for command in (
        c.Travel(-1, "step"),
        c.Nudge("lr", 1, None),
        c.Export("scenario", "run.toml", False),
    ):
        bench.post(command)
    assert bench.playback.state == "seeking"  # and the server is still taking commands
    bench.settle()
    recorded = acttui.load_scenario("run.toml")
    assert (recorded.settings.steps, [it.step for it in recorded.events]) == (4999, [4999])


def test_a_jump_to_nowhere_is_ignored():
    bench = Bench(runs.scenario(event(5, lr=0.1)))
    assert place(bench.do(c.Jump(3, 0, 0), c.Jump(0, 9, 0), c.Jump(0, 2, 1))) == (0, 0)


def test_the_past_has_the_findings_that_it_had():
    plan = runs.scenario(source="xor4", hidden=[2], lr=0.05, steps=150_000)
    early = runs.on_seeds(plan.with_settings({"steps": 400}), range(9))
    then = next(result for result in early if result.findings)
    bench = Bench(plan.with_settings({"seed": then.seed}))
    bench.run_to_the_end()
    assert [*map(FindingResult.of, bench.do(c.Jump(0, 400, 0)).findings)] == then.findings


def test_a_finding_keeps_its_cause_in_a_long_run():
    events = event(300, lr=1), event(400, lr=0.003)
    bench = Bench(runs.scenario(*events, hidden=[8, 8], samples=64, steps=80_000))
    bench.run_to_the_end()
    assert "followed lr 1 at step 300" in bench.do(c.Jump(0, 450, 2)).findings[0].message


def test_a_finding_never_rests_on_a_sample():
    """The first test rows are given wrong labels, so that a sample looks overfitted."""
    bench = Bench(runs.scenario(source="gauss", samples=200_000, hidden=[64, 64]))
    test = bench.run.data.test
    test.targets[:500] = 1 - test.targets[:500]
    bench.post(c.TogglePause())
    while not bench.look().checking:
        assert not bench.frame.findings
    assert "Checking on all of them" in bench.text()
    while bench.look().checking:
        assert not bench.frame.findings


def test_a_fault_in_a_large_set_is_confirmed_while_the_run_goes_on():
    settings = {"samples": 60_000, "hidden": [64, 64], "init_bias": -2.0, "lr": 0}
    bench = Bench(runs.scenario(**settings), paused=False)
    while not bench.look().findings:
        assert bench.frame.state == "running"
    exact = runs.result(**settings, steps=0).findings[0]
    assert not bench.frame.reading.exact
    assert re.fullmatch(rf"At step [\d,]+: {exact.message}", bench.frame.findings[0].message)


def test_undo_takes_back_a_row_of_presses_but_not_a_turn_about():
    bench = Bench(runs.scenario())
    for direction in (1, 1, 1, -1, -1):
        bench.train(3)
        bench.do(c.Nudge("lr", direction, None))
    assert place(bench.do(c.Undo())) == (12, 3)
    assert place(bench.do(c.Undo())) == (3, 0)


def test_with_mixed_rates_no_layer_is_nudged_the_wrong_way():
    bench = Bench(runs.scenario(event(0, 1, lr=0), lr=0.01))
    assert set(bench.do(c.Nudge("lr", 1, None)).values["lr"]) == {0.03}


def test_a_run_stops_where_its_schedule_has_no_rate_left():
    bench = Bench(runs.scenario(schedule="cosine", schedule_steps=60))
    assert (bench.run_to_the_end().step, bench.frame.state) == (60, "paused")
    assert "rate to 0" in bench.text()
    bench.do(c.TogglePause(), c.WhatIf("activation", ["relu", "tanh"], None))
    assert bench.run_to_the_end().step == 60
    bench.do(c.EndWhatIf(adopt=False), c.Steer({"schedule_steps": 90}))
    assert bench.run_to_the_end().step == 90


def test_new_data_is_not_read_by_what_was_said_of_the_old():
    Path("commas.csv").write_text("x;y\n" + "".join(f"{n},5;{n % 2}\n" for n in range(40)))
    Path("points.csv").write_text("x,y\n" + "".join(f"{n}.125,{n % 2}\n" for n in range(40)))
    run = runs.branching(source="commas.csv", decimal=",", steps=10)
    afresh = runs.scenario(source="points.csv", steps=10)
    edited = run.edited({"source": "points.csv"})
    assert runs.played(edited).result.weights_sha256 == runs.played(afresh).result.weights_sha256
