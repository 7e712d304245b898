"""Whole runs against PyTorch in float64."""

import numpy as np
import pytest

from acttui.net.activations import ACTIVATIONS
from acttui.net.layers.dropout import Dropout
from acttui.net.optimizers import OPTIMIZERS
from tests.support import runs
from tests.support.twin import SWISH, Twin, module

SOURCES = {"binary": "moons", "multiclass": "penguins", "regression": "bumps"}
EACH = [
    {"norm": "batch"},
    {"norm": "layer"},
    {"dropout": 0.3},
    {"residual": True},
    {"optimizer": "adamw", "weight_decay": 0.3},
    {"clip_norm": 0.1, "optimizer": "sgd", "weight_decay": 0.1, "lr": 0.1},
    {"schedule": "cosine", "warmup": 45},
    {"schedule": "linear"},
    {"activation": SWISH, "alpha": 1.7},
    {"activation": SWISH, "learn_alpha": True},
    *({"output": name} for name in ("sigmoid", "tanh", "relu", "softplus")),
]


def twin(torch, **settings):
    plain = {"hidden": [9, 6], "dtype": "float64", "lr": 0.003}
    return Twin(torch, runs.trainer(**plain | settings))


@pytest.mark.parametrize("task", SOURCES)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_run_with_switches(torch, optimizer, task):
    pair = twin(torch, source=SOURCES[task], optimizer=optimizer)
    pair.train_both(80)
    pair.switch(activation="elu", alpha=0.5, lr=0.001, weight_decay=0.01, l1=0.001)
    pair.train_both(80)
    pair.switch(optimizer="adam", weight_decay=0, l1=0)
    pair.train_both(30)


@pytest.mark.parametrize("values", EACH, ids=str)
def test_a_setting_from_the_start_and_from_mid_run(torch, values):
    plain = {"source": "bumps", "hidden": [7, 7, 5], "steps": 80}
    twin(torch, **plain | values).train_both(50)
    pair = twin(torch, **plain)
    pair.train_both(30)
    pair.switch(**values)
    pair.train_both(50)


@pytest.mark.parametrize("task", SOURCES)
def test_the_settings_combined_and_switched(torch, task):
    pair = twin(
        torch,
        **{"source": SOURCES[task], "hidden": [8, 8, 8], "steps": 300, "clip_norm": 0.5},
        **{"norm": "batch", "dropout": 0.2, "residual": True, "schedule": "cosine", "warmup": 20},
        **{"optimizer": "adamw", "weight_decay": 0.05, "activation": SWISH, "learn_alpha": True},
    )
    pair.train_both(140)  # into a second block of masks
    pair.switch(2, norm="layer", dropout=0.5, activation="prelu")
    pair.train_both(30)
    pair.switch(3, norm="none", residual=False, learn_alpha=False)
    pair.switch(batch_size=11, schedule="linear", clip_norm=0)
    pair.train_both(30)
    pair.switch(norm="batch", dropout=0, optimizer="momentum")
    pair.train_both(30)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_every_activation(torch, name):
    twin(torch, source="penguins", activation=name, batch_size=0).train_both(60)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_slope_at_zero(torch, name):
    z = torch.zeros(1, dtype=torch.float64, requires_grad=True)
    module(torch, name)(z).backward()
    alpha = ACTIVATIONS[name].alpha
    assert ACTIVATIONS[name].curve(np.zeros(1), alpha and alpha.default)[1] == pytest.approx(
        z.grad.item()
    )


@pytest.mark.parametrize("values", [{"activation": "prelu"}, {"init": "xavier"}], ids=str)
def test_what_is_new_in_a_layer_starts_its_optimizer_state_afresh(torch, values):
    pair = twin(torch, source="moons")
    pair.train_both(40)
    pair.switch(2, **values)
    pair.train_both(40)


@pytest.mark.parametrize(
    "values", [{}, {"norm": ["batch", "layer"], "dropout": 0.3, "residual": True}], ids=str
)
def test_reported_loss_and_gradient_norms_are_those_of_evaluation_mode(torch, values):
    outcome = runs.outcome(source="digits", hidden=[200, 200], dtype="float64", steps=20, **values)
    pair = Twin(torch, outcome.trainer)
    loss = pair.loss()
    loss.backward()
    assert outcome.result.train_loss == pytest.approx(loss.item(), rel=1e-12)
    for layer, linear in zip(outcome.result.layers, pair.linears, strict=False):
        assert layer.grad_norm == pytest.approx(linear.weight.grad.norm().item(), rel=1e-10)


def test_dropout_drops_its_share_afresh_for_each_step_layer_and_seed():
    shape = Dropout.block_shape(32, 32)
    masks = [
        Dropout(layer, 0.3).kept(seed, block, shape) for layer, seed, block in np.eye(3, dtype=int)
    ]
    assert np.mean(masks) == pytest.approx(0.7, abs=0.005)
    assert np.abs(np.corrcoef([it.ravel() for it in masks]) - np.eye(3)).max() < 0.02
    assert np.mean(masks[0][1:] & masks[0][:-1]) == pytest.approx(0.49, abs=0.01)
