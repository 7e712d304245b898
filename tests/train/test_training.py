"""What changes do, and that nothing else affects the result."""

import threading

import numpy as np
import pytest

from acttui.crew import partner
from acttui.net.activations import ACTIVATIONS
from acttui.train.batches import RowOrder
from acttui.train.measure import measure, trace
from tests.support import runs
from tests.support.runs import event

EVENTS = (
    event(30, activation="prelu"),
    event(70, layer=1, init="orthogonal", lr=0.2),
    event(120, revive="redraw", batch_size=7),
    event(200, optimizer="momentum", weight_decay=0.01, lr=0.01),
)


def test_the_bits_do_not_depend_on_how_a_run_is_cut_up_or_measured():
    plain = runs.result(*EVENTS, steps=600)
    assert (
        runs.outcome(*EVENTS, steps=600, curves=True).result.weights_sha256 == plain.weights_sha256
    )
    rng, trainer, waiting = np.random.default_rng(0), runs.trainer(), list(EVENTS)
    while trainer.step < 600:
        while waiting and waiting[0].step == trainer.step:
            trainer.apply(waiting.pop(0))
        trainer.advance(
            min(rng.integers(1, 20), (waiting[0].step if waiting else 600) - trainer.step)
        )
        trainer.next_update()
        measure(trainer.network(), trainer.data)
    assert runs.sha(trainer) == plain.weights_sha256
    assert runs.result(*EVENTS, steps=600, seed=1).weights_sha256 != plain.weights_sha256


def comparable(result):
    return {key: value for key, value in vars(result).items() if key != "train_seconds"}


@pytest.mark.parametrize("case", range(40))
def test_stacked_seeds_equal_their_own_runs(case):
    rng = np.random.default_rng(case)
    settings = {
        "source": str(rng.choice(["xor4", "moons", "penguins", "sine", "digits"])),
        "hidden": rng.choice([1, 2, 7, 33], rng.integers(1, 4)).tolist(),
        "activation": list(ACTIVATIONS)[case % len(ACTIVATIONS)],
        "batch_size": int(rng.choice([0, 1, 5, 32])),
        "dtype": str(rng.choice(["float32", "float64"])),
        "steps": 40,
    }
    events = [event(10, revive="redo"), event(20, layer=1, init="xavier", l1=0.001)]
    if case % 2:
        norm = "layer" if settings["batch_size"] == 1 or case % 4 == 1 else "batch"
        settings |= {"norm": norm, "dropout": 0.2, "residual": True, "clip_norm": 0.5}
        settings |= {"optimizer": "adamw", "weight_decay": 0.1, "schedule": "cosine", "warmup": 5}
        events.append(event(30, activation="z * sigmoid(alpha * z)", learn_alpha=True))
    stacked = runs.on_seeds(runs.scenario(*events, **settings), range(3))
    alone = [runs.result(*events, **settings, seed=seed) for seed in range(3)]
    assert list(map(comparable, stacked)) == list(map(comparable, alone))


def test_one_seed_diverging_leaves_the_others_alone():
    settings = {
        "source": "digits",
        "hidden": [32] * 4,
        "init": "normal",
        "optimizer": "sgd",
        "lr": 0.05,
        "steps": 60,
    }
    stacked = runs.on_seeds(runs.scenario(event(50, lr=0.01), **settings), range(12))
    assert {result.status for result in stacked} == {"finished", "diverged"}
    for result in stacked:
        assert comparable(result) == comparable(
            runs.result(event(50, lr=0.01), **settings, seed=result.seed)
        )


@pytest.mark.parametrize("lr", [1, 5, 1e30, 1e300])
def test_divergence_stops_on_the_last_finite_weights(lr):
    settings = {
        "source": "sine",
        "hidden": [8],
        "activation": "tanh",
        "batch_size": 1,
        "optimizer": "sgd",
        "lr": lr,
    }
    done = runs.outcome(**settings, steps=5000)
    result = done.result
    assert (result.status, result.passed) == ("diverged", False)
    assert result.diverged_at.step == result.step + 1
    assert f"step {result.step + 1:,} overflowed in " in result.failures[0]
    assert all(np.isfinite(it).all() for it in runs.tensors(done.trainer).values())
    before = runs.result(**settings, steps=result.step)
    assert (before.status, before.weights_sha256) == ("finished", result.weights_sha256)


def test_divergence_names_the_layer_that_overflowed():
    result = runs.result(
        event(0, layer=2, init_gain=1e30),
        event(0, layer=3, init_gain=1e30),
        hidden=[8] * 4,
        steps=5,
    )
    assert (result.diverged_at.step, result.diverged_at.layer) == (1, 3)


def test_each_epoch_uses_every_row_once():
    rows = RowOrder(1000, (5,)).read(0, 20_000)[0].reshape(20, 1000)
    assert (np.sort(rows) == np.arange(1000)).all()
    assert len({tuple(epoch) for epoch in rows}) == 20
    assert (RowOrder(1000, (4, 5)).read(7990, 500)[1] == rows.ravel()[7990:8490]).all()


def test_an_activation_switch_keeps_weights_and_resets_alpha():
    trainer = runs.train(runs.trainer(activation="leaky_relu", alpha=0.3), 20)
    before = trainer.state.buffer[:, :-2].copy()
    trainer.apply(event(20, layer=2, activation="elu"))
    assert (trainer.state.buffer[:, :-2] == before).all()
    assert [(it.activation, it.alpha) for it in trainer.in_force.hidden] == [
        ("leaky_relu", 0.3),
        ("elu", 1),
    ]


@pytest.mark.parametrize(("layer", "redrawn"), [(1, {"0"}), (2, {"2"}), (None, {"0", "2", "4"})])
def test_an_init_switch_redraws_the_chosen_layers(layer, redrawn):
    trainer = runs.train(runs.trainer(), 20)
    before = runs.tensors(trainer)
    trainer.apply(event(20, layer, init="xavier"))
    assert {
        key[0] for key, value in runs.tensors(trainer).items() if (value != before[key]).any()
    } == redrawn
    assert trainer.step == 20


def test_a_rate_for_one_layer_freezes_only_that():
    before, after = (
        runs.tensors(runs.trainer()),
        runs.tensors(runs.outcome(event(0, 2, lr=0), steps=20).trainer),
    )
    assert {key[0] for key in before if (before[key] == after[key]).all()} == {"2"}


@pytest.mark.parametrize("method", ["redo", "redraw"])
def test_revival(method):
    trainer = runs.outcome(event(200, lr=0.1), source="digits", lr=0.01, steps=260).trainer
    x, before = trainer.data.train.x, runs.tensors(trainer)
    logits = trace(trainer.network(), x).logits
    dead = [it.firing == 0 for it in measure(trainer.network(), trainer.data).layers]
    assert all(0 < units.sum() < 32 for units in dead)
    trainer.apply(event(260, revive=method))
    after, sums = (
        runs.tensors(trainer),
        [*trainer.state.layout.views(trainer.state.buffer[2]).values()],
    )
    assert (after["0.weight"][dead[0]] != before["0.weight"][dead[0]]).all()
    assert (after["0.weight"][~dead[0]] == before["0.weight"][~dead[0]]).all()
    assert not after["0.bias"][dead[0]].any()
    assert not sums[0][:, dead[0]].any()
    assert not sums[2][:-1][dead[1]].any()
    assert after["4.weight"][:, dead[1]].any() == (method == "redraw")
    assert (trace(trainer.network(), x).logits == logits).all() == (method == "redo")


@pytest.mark.parametrize(
    ("activation", "alpha"),
    [
        ("leaky_relu", 0.1),
        ("leaky_relu", 0.01),
        ("prelu", 0.25),
        ("elu", 1),
        ("selu", None),
        ("gelu", None),
    ],
)
def test_revival_holds_the_fit_where_inactive_units_carry_it(activation, alpha):
    switch = {"activation": activation} | ({"alpha": alpha} if alpha else {})
    events = event(400, lr=0.3), event(430, lr=0.01), event(500, **switch)
    settings = {"source": "digits", "hidden": [32], "lr": 0.01, "batch_size": 64}
    before, after, later = (
        runs.on_seeds(runs.scenario(*events, *more, **settings, steps=steps), range(20, 24))
        for more, steps in (
            ((), 1000),
            *(([event(1000, revive="redo")], it) for it in (1000, 1400)),
        )
    )
    for was, now, then in zip(before, after, later, strict=True):
        assert was.layers[0].inactive > 10
        assert now.layers[0].inactive <= 2
        assert now.train_accuracy >= was.train_accuracy - 0.01
        assert then.train_accuracy > 0.98


def test_a_large_network_has_the_same_bits_on_one_core_as_on_two(monkeypatch):
    settings = {"source": "digits", "hidden": [500, 400], "batch_size": 64, "steps": 12}
    hashes = {runs.on_seeds(runs.scenario(**settings), range(2))[0].weights_sha256}
    for is_wanted in (True, False):
        monkeypatch.setattr(partner, "is_wanted", is_wanted)
        hashes.add(runs.result(**settings).weights_sha256)
    assert len(hashes) == 1


def test_an_error_on_the_second_core_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(partner, "is_wanted", True)
    begun = threading.Event()
    with pytest.raises(ZeroDivisionError):
        partner.both(lambda: begun.wait(10), lambda: (begun.set(), 1 / 0))
    done = []
    partner.both(lambda: done.append(1), lambda: done.append(2))
    assert sorted(done) == [1, 2]
