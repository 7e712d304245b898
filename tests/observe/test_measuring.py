"""Measurements against a plain computation over every row."""

import numpy as np
import pytest
from sklearn import metrics

import acttui
from acttui.observe.descent import Descent
from acttui.observe.histogram import histogram
from acttui.observe.history import BatchLosses, History
from acttui.observe.monitor import Steady
from acttui.observe.tally import LayerTally
from acttui.protocol.findings import Finding
from acttui.train.measure import measure, slice_rows
from tests.support import runs
from tests.support.runs import event

PLAIN = {
    "relu": (lambda z: np.maximum(z, 0), None),
    "leaky_relu": (lambda z: np.where(z > 0, z, 0.01 * z), None),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "elu": (
        lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
        lambda z: np.exp(np.minimum(z, 0)),
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_unit_states_are_exact_over_many_slices(name):
    done = runs.outcome(
        source="digits", hidden=[300, 100], activation=name, lr=0.05, dtype="float64", steps=40
    )
    data, weights, (f, slope) = done.trainer.data, runs.tensors(done.trainer), PLAIN[name]
    assert slice_rows(done.trainer.network()) < len(data.train) / 2
    y = data.train.x[:, :-1]
    for index, layer in enumerate(done.result.layers):
        z = y @ weights[f"{2 * index}.weight"].T + weights[f"{2 * index}.bias"]
        y = f(z)
        inactive, size = (z <= 0).all(0).sum(), np.abs(y).mean(0)
        assert (layer.inactive, layer.dead) == (inactive, inactive * (name == "relu"))
        assert layer.saturated == (((slope(z) < 0.05).mean(0) >= 0.75).sum() if slope else 0)
        assert layer.dormant == (size <= 0.1 * size.mean()).sum()
        assert (layer.mean, layer.std) == pytest.approx((y.mean(), y.std()))
    assert sum(layer.inactive for layer in done.result.layers) > 0
    predicted = (y @ weights["4.weight"].T + weights["4.bias"]).argmax(1)
    confusion = measure(done.trainer.network(), data).train.confusion
    assert (confusion == metrics.confusion_matrix(data.train.targets.argmax(1), predicted)).all()


def test_r2_matches_scikit_learn():
    done = runs.outcome(source="bumps", hidden=[], steps=50, dtype="float64")
    test, weights = done.trainer.data.test, runs.tensors(done.trainer)
    predicted = test.x[:, :-1] @ weights["0.weight"].T + weights["0.bias"]
    assert done.result.test_r2 == pytest.approx(metrics.r2_score(test.targets, predicted))
    assert done.result.test_accuracy is None


@pytest.mark.parametrize(("alpha", "dead"), [(0, 64), (0.1, 0)])
@pytest.mark.parametrize("name", ["leaky_relu", "prelu", "elu"])
def test_a_leak_empties_the_dead_count_and_leaves_the_inactive(name, alpha, dead):
    layers = runs.result(activation=name, alpha=alpha, init="zeros", init_bias=-1, steps=0).layers
    assert (sum(it.dead for it in layers), sum(it.inactive for it in layers)) == (dead, 64)


def test_the_collapsed_layer_is_the_product_of_the_layers():
    trainer = runs.train(
        runs.trainer(source="penguins", hidden=[5, 4], activation="linear", dtype="float64"), 30
    )
    w, collapse = (
        runs.tensors(trainer),
        measure(trainer.network(), trainer.data).collapse,
    )
    np.testing.assert_allclose(collapse.weights, w["4.weight"] @ w["2.weight"] @ w["0.weight"])
    np.testing.assert_allclose(
        collapse.bias, w["4.weight"] @ (w["2.weight"] @ w["0.bias"] + w["2.bias"]) + w["4.bias"]
    )


def test_relus_that_never_bend_are_found_to_be_linear():
    findings = runs.result(
        source="xor", hidden=[4], init_bias=30, lr=1e-4, optimizer="sgd", steps=3000
    ).findings
    assert "linear_collapse" in [finding.kind for finding in findings]


def test_four_point_xor_stuck_at_three_quarters_is_explained():
    results = runs.on_seeds(
        runs.scenario(source="xor4", hidden=[4], lr=0.01, steps=2000), range(30)
    )
    assert {result.train_accuracy for result in results} == {0.75, 1}
    for result in results:
        stuck = [
            finding for finding in result.findings if "no unit of layer 1 fires" in finding.message
        ]
        assert len(stuck) == len(result.findings) == (result.train_accuracy == 0.75)


def test_a_finding_names_the_change_that_it_followed_and_not_a_later_one():
    events = event(100, batch_size=64), event(400, lr=0.3), event(440, lr=0.01)
    (finding,) = runs.result(*events, source="digits", hidden=[32], lr=0.01, steps=600).findings
    assert finding.message.endswith("It followed lr 0.3 at step 400.")
    assert "`r`" in finding.remedy


def test_a_fault_from_the_start_is_not_blamed_on_a_change():
    findings = runs.result(event(50, lr=0.01), source="digits", init_bias=-9, steps=200).findings
    assert [it.kind for it in findings if "followed" not in it.message] == ["dead_units"]


def test_findings_do_not_flicker():
    steady, finding = Steady(), Finding("dead_units", 1, "", "")

    def shown(present, start):
        return [
            bool(steady.filter([finding] * it, start + tick / 10, False))
            for tick, it in enumerate(present)
        ]

    assert not any(shown([1, 0] * 20, 0))
    assert shown([1] * 10, 4)[-1]
    assert all(shown([0, 1] * 20, 5))
    assert not shown([0] * 20, 9)[-1]
    assert steady.filter([finding], 11, settled=True) == [finding]


@pytest.mark.parametrize(
    "values",
    [
        [3.0] * 9,
        [0.0] * 9,
        [1, 1 + 2e-16, 1 - 1e-16],
        [1e-16, 2e-16],
        [1e30, -1e30, 1],
        [1.7e308, -1.7e308],
        [5e-324],
    ],
)
def test_any_values_make_a_histogram(values):
    bins = histogram(np.array(values), 10)
    assert bins.shares.sum() == pytest.approx(1)
    assert bins.low < bins.high


def test_histograms_match_numpy():
    values = np.random.default_rng(0).normal(size=5000)
    bins = histogram(np.append(values, [np.nan, np.inf]), 20)
    np.testing.assert_allclose(
        bins.shares * 5002, np.histogram(values, 20, (bins.low, bins.high))[0]
    )


def test_one_bad_step_in_a_million_survives_in_bounded_memory():
    losses, curve = np.full((1_000_000, 1), 0.1), BatchLosses()
    losses[123_457] = 50
    size = curve.table.nbytes
    for start in range(0, len(losses), 777):
        curve.add(start, losses[start : start + 777])
    curve.add(100, losses[100:900] + 1)  # a replay of the past adds nothing
    steps, worst, means = curve.series()
    assert curve.table.nbytes == size
    assert worst.max() == 50
    assert steps[worst.argmax()] <= 123_457 < steps[worst.argmax() + 1]
    assert means[0] == pytest.approx(0.1)


def test_thinning_the_history_keeps_its_spike_and_its_ends():
    from msgspec.structs import replace

    trainer, history = runs.trainer(hidden=[4]), History.empty((4,))
    reading = measure(trainer.network(), trainer.data)
    for step in range(5000):
        history.add(
            step, replace(reading, train=replace(reading.train, loss=9 if step == 1234 else 1)), 0
        )
    assert len(history.samples) <= 512
    assert {0, 1234, 4999} <= set(history.samples["step"])


def test_elu_with_an_alpha_of_one_is_not_linear_by_design():
    assert not runs.result(source="plane", activation="elu", alpha=1, init_bias=8).findings


def test_going_back_is_advised_only_where_it_leads_to_before_the_trouble():
    def remedy(*events, **settings):
        return runs.result(*events, source="digits", steps=500, **settings).findings[0].remedy

    assert remedy(event(400, lr=0.1), event(410, lr=1)).startswith("`u`")
    assert "`u`" not in remedy(event(400, lr=1), event(450, lr=0.3))
    assert "`u`" not in remedy(lr=1)


@pytest.mark.parametrize("piece", [1, 7, 256])
def test_a_stall_is_judged_as_by_the_plain_means(piece):
    steps = np.arange(4096)
    for losses in (np.exp(-steps / 3000), 1 + np.exp(-steps / 300)):
        descent = Descent()
        for start in range(0, len(losses), piece):
            descent.add(losses[start : start + piece, None])
        assert descent.gain() == pytest.approx(1 - losses[3072:].mean() / losses[2048:3072].mean())
        assert descent.sums.sum() == pytest.approx(losses.sum())


def test_a_cure_is_not_blamed_for_the_damage_that_came_before_it():
    (finding,) = acttui.replay("lesson-5b-leaky-rescue").findings
    assert finding.message.endswith("It followed lr 0.3 at step 400.")
    assert "`u`" not in finding.remedy


def test_units_that_are_alike_on_the_first_rows_only_are_not_symmetric():
    z = np.zeros((4, 50))
    z[:, 40] = np.arange(4)
    tally = LayerTally(
        "1", "relu", None, rectifier=True, can_die=True, is_linear=False, flat_below=None
    )
    tally.add(z, z, z)
    assert not tally.reading(0).identical


def test_a_diverged_run_is_not_also_said_to_fade():
    result = runs.result(event(200, lr=10), source="sine", optimizer="sgd", lr=0.01, steps=300)
    cause, *symptoms = (finding.kind for finding in result.findings)
    assert (cause, symptoms) == ("rate_too_high", ["diverged", "exploding_gradient"])
