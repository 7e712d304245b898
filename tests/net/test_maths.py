"""The maths against finite differences, closed forms and published values."""

import math

import numpy as np
import pytest

from acttui.net.activations import ACTIVATIONS
from acttui.net.backprop import Pass
from acttui.net.heads import HEADS
from acttui.net.initializers import INITIALIZERS, Fan
from acttui.net.layers.activated import Activated
from acttui.net.layers.linear import Linear
from acttui.net.network import Layout, Network
from acttui.net.optimizers import FLUSH_EVERY
from tests.support import runs


def default_alpha(name):
    return ACTIVATIONS[name].alpha.default if ACTIVATIONS[name].alpha else None


CASES = [(name, default_alpha(name)) for name in ACTIVATIONS] + [
    ("prelu", 2),
    ("prelu", -2),
    ("elu", 0.3),
]


@pytest.mark.parametrize("task", HEADS)
@pytest.mark.parametrize(("name", "alpha"), CASES)
def test_gradients_match_finite_differences(name, alpha, task):
    rng, head, rows = np.random.default_rng(0), HEADS[task], 7
    outputs = 3 if task == "multiclass" else 1
    layers = (
        *(Linear(1, 3, 5), Activated(1, ACTIVATIONS[name], alpha)),
        *(Linear(2, 5, 4), Activated(2, ACTIVATIONS[name], alpha)),
        Linear(3, 4, outputs),
    )
    layout = Layout(layers)
    flat, gradient = rng.normal(0, 0.7, layout.size), np.zeros(layout.size)
    params = layout.views(flat)
    params["layer1.alpha"][...] = params["layer2.alpha"][...] = alpha or 0
    x = np.vstack([rng.normal(size=(3, rows)), np.ones(rows)])
    targets = {
        "binary": rng.integers(2, size=(1, rows)).astype(float),
        "multiclass": np.eye(3)[:, rng.integers(3, size=rows)],
        "regression": rng.normal(size=(1, rows)),
    }[task]
    backprop = Pass(Network(layers, params), rows, layout.views(gradient), training=None)
    logits = np.empty((outputs, rows))

    def loss(index, nudge):
        flat[index] += nudge
        backprop.forward(x, logits)
        flat[index] -= nudge
        return head.losses(logits, targets).mean()

    backprop.forward(x, logits)
    head.differentiator(backprop.output_delta)(logits, targets)
    backprop.backward()
    trained = layout.size if name == "prelu" else layout.spans["layer1.alpha"].start
    expected = [(loss(index, 1e-6) - loss(index, -1e-6)) / 2e-6 for index in range(trained)]
    np.testing.assert_allclose(gradient[:trained], expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("dtype", "far"), [("float32", 100), ("float64", 1000), ("float32", 45), ("float32", 89)]
)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_far_inputs_stay_finite_without_warning(name, dtype, far):
    value, slope = ACTIVATIONS[name].curve(np.array([-far, far], dtype), default_alpha(name))
    assert np.isfinite([value, slope]).all()
    assert value.dtype == dtype


@pytest.mark.parametrize(("alpha", "expected"), [(2, -2), (-2, 2)])
def test_prelu_beyond_the_usual_range(alpha, expected):
    assert ACTIVATIONS["prelu"].curve(np.array([-1.0]), alpha)[0] == expected


def test_relu_slope_is_one_for_the_smallest_positive_input():
    assert ACTIVATIONS["relu"].curve(np.array([1e-45, 0], "float32"), None)[1].tolist() == [1, 0]


@pytest.mark.parametrize("name", [name for name, it in ACTIVATIONS.items() if it.peak_slope])
def test_stated_peak_slopes(name):
    z = np.linspace(-6, 30, 360_001)
    value, _ = ACTIVATIONS[name].curve(z, default_alpha(name))
    assert (np.diff(value) / np.diff(z)).max() == pytest.approx(
        ACTIVATIONS[name].peak_slope, rel=2e-4
    )


def test_softmax_reference_values():
    chances = HEADS["multiclass"].predict(np.array([[0.2], [0.45], [0.61], [0.08]]))
    np.testing.assert_allclose(chances[:, 0], [0.2138, 0.2745, 0.3221, 0.1896], atol=5e-5)


def test_huge_logits_give_the_exact_loss_and_a_finite_gradient():
    logits, targets = np.array([[-431], [279], [427]], "float32"), np.eye(3, 1, dtype="float32")
    delta = np.empty_like(logits)
    HEADS["multiclass"].differentiator(delta)(logits, targets)
    assert HEADS["multiclass"].losses(logits, targets) == 858
    assert delta[:, 0].tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("name", "leak", "variance"),
    [
        *((f"he{kind}", 0, 2 / 300) for kind in ("", "_uniform")),
        *((f"xavier{kind}", 0, 2 / 500) for kind in ("", "_uniform")),
        *((f"lecun{kind}", 0, 1 / 300) for kind in ("", "_uniform")),
        ("he", 0.5, 2 / 1.25 / 300),
        ("normal", 0, 1),
        ("zeros", 0, 0),
    ],
)
def test_initializer_variances(name, leak, variance):
    matrix = INITIALIZERS[name].matrix(
        np.random.default_rng(0), Fan(300, 200, leak), gain=3, bias=-1
    )
    assert matrix[:-1].var() == pytest.approx(9 * variance, rel=0.02)
    assert (matrix[-1] == -1).all()
    if name.endswith("uniform"):
        assert np.abs(matrix[:-1]).max() <= 3 * math.sqrt(3 * variance)


@pytest.mark.parametrize("shape", [(8, 3), (3, 8)])
def test_orthogonal_init(shape):
    weights = INITIALIZERS["orthogonal"].matrix(np.random.default_rng(0), Fan(*shape), 1, 0)[:-1]
    np.testing.assert_allclose(np.linalg.svd(weights, compute_uv=False), 1)


def test_asymmetric_init_adds_one_beta_draw_to_each_unit():
    matrix = INITIALIZERS["asymmetric"].matrix(np.random.default_rng(0), Fan(4, 50_000), 1, 0)
    assert matrix.sum(0).mean() == pytest.approx(2 / 3, abs=0.015)
    assert np.square(matrix).sum(0).mean() == pytest.approx(0.6007**2 + 1 / 2, abs=0.015)


def test_one_sgd_step_by_hand():
    trainer = runs.trainer(
        source="xor4", hidden=[], init="zeros", optimizer="sgd", lr=1, standardize=False
    )
    trainer.network().matrices[0][0] = math.log(3)  # so p is 3/4 where x₁ = 1, else 1/2
    weights = runs.tensors(runs.train(trainer, 1))
    errors = np.array([0.5 - 0, 0.5 - 1, 0.75 - 1, 0.75 - 0]) / 4
    np.testing.assert_allclose(
        weights["0.weight"], [[math.log(3) - errors[2:].sum(), -errors[1::2].sum()]], rtol=1e-6
    )
    np.testing.assert_allclose(weights["0.bias"], [-errors.sum()], rtol=1e-6)


def test_dead_units_leave_no_subnormal_numbers():
    trainer = runs.train(runs.trainer(source="moons", weight_decay=0.01), 50)
    trainer.network().matrices[0][-1] = -1e4
    for _ in range(3000 // 100):
        state = np.abs(runs.train(trainer, 100).state.buffer)
        assert not ((state > 0) & (state < np.finfo("float32").tiny))[1].any()
    assert trainer.step > 10 * FLUSH_EVERY


@pytest.mark.parametrize(
    ("name", "alpha", "dies", "is_straight"),
    [
        *((name, default_alpha(name), name == "relu", name == "linear") for name in ACTIVATIONS),
        *((name, 0.0, True, False) for name in ("leaky_relu", "prelu", "elu")),
        ("prelu", 1.0, False, True),
        ("prelu", 1e-30, False, False),
    ],
)
def test_dying_and_straightness_follow_from_the_slope(name, alpha, dies, is_straight):
    assert (ACTIVATIONS[name].can_die(alpha), ACTIVATIONS[name].is_linear(alpha)) == (
        dies,
        is_straight,
    )
