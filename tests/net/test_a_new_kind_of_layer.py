"""One class, and its place in the list, is all that a new kind of layer takes."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from acttui.data.catalogue import SHIPPED
from acttui.net.layers.base import Layer, Slot, Wiring
from acttui.scenario.in_force import InForce
from acttui.store.reopen import reopen
from tests.support import runs
from tests.support.cli import cli

SETTINGS = {"source": "penguins", "hidden": [6], "activation": "tanh", "dtype": "float64"}


@dataclass(frozen=True)
class Rescaled(Layer):
    """y = gain · x / rms(x), as torch.nn.RMSNorm. It also counts the batches that it trains on."""

    units: int

    def slots(self):
        return {
            self.key("gain"): Slot((self.units, 1), initial=1.0),
            self.key("batches"): Slot((1, 1), trained=False),
        }

    def wire(self, x, params, grads, training):
        y, delta = x.like(self.units, ones=True)
        gain, batches = params[self.key("gain")], params[self.key("batches")]

        def scale():
            return 1 / np.sqrt(np.square(x.values).mean(-2, keepdims=True) + 1e-6)

        def forward():
            y.values[...] = gain * x.values * scale()
            if training:
                batches[...] += 1

        def backward():
            unit, pull = x.values * scale(), delta * gain
            grads[self.key("gain")][...] = (delta * unit).sum(-1, keepdims=True)
            x.delta[...] = scale() * (pull - unit * (pull * unit).mean(-2, keepdims=True))

        return Wiring(y, forward, backward)

    def torch_module(self):
        return f"nn.RMSNorm({self.units}, 1e-6)"

    def torch_tensors(self, params):
        return {"weight": params[self.key("gain")][..., 0]}


@dataclass(frozen=True)
class Halved(Layer):
    """Dropout of one half."""

    def wire(self, x, params, grads, training):
        y, delta = x.like(x.values.shape[-2], ones=True)
        mask = np.ones_like(delta)

        def forward():
            if training:
                for seed, own in zip(
                    training.seeds, mask.reshape(len(training.seeds), -1), strict=True
                ):
                    own[...] = 2 * np.random.default_rng([seed, training.step]).integers(
                        2, size=len(own)
                    )
            y.values[...] = x.values * mask

        return Wiring(y, forward, lambda: np.multiply(delta, mask, x.delta))

    def torch_module(self):
        return "nn.Dropout(0.5)"


@pytest.fixture(autouse=True)
def extras(monkeypatch):
    """What comes before the output layer."""
    extras = [Rescaled(1, 6)]
    usual = InForce.network_layers

    def network_layers(self, sizes):
        *hidden, output = usual(self, sizes)
        return (*hidden, *extras, output)

    monkeypatch.setattr(InForce, "network_layers", network_layers)
    return extras


def test_it_trains_as_in_pytorch(torch):
    trainer, nn = runs.trainer(**SETTINGS, batch_size=0), torch.nn
    inputs, units, outputs = trainer.sizes
    model = nn.Sequential(
        nn.Linear(inputs, units), nn.Tanh(), nn.RMSNorm(units, 1e-6), nn.Linear(units, outputs)
    ).double()
    model.load_state_dict({key: torch.tensor(it) for key, it in runs.tensors(trainer).items()})
    x, y = torch.tensor(trainer.data.train.x[:, :-1]), torch.tensor(trainer.data.train.targets)
    optimizer = torch.optim.Adam(model.parameters(), 0.003)
    for _ in range(50):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    for key, ours in runs.tensors(runs.train(trainer, 50)).items():
        np.testing.assert_allclose(ours, model.state_dict()[key], rtol=0, atol=1e-9)


def test_measuring_is_not_training():
    trainer = runs.outcome(**SETTINGS, steps=40, curves=True).trainer
    assert trainer.network().params["layer1.batches"] == 40


def test_it_stacks_with_other_seeds(extras):
    without_dropout = runs.result(**SETTINGS, steps=40, seed=2)
    extras.append(Halved(1))
    stacked = runs.on_seeds(runs.scenario(**SETTINGS, steps=40), range(3))
    alone = runs.result(**SETTINGS, steps=40, seed=2)
    assert stacked[2].train_loss == pytest.approx(alone.train_loss, rel=1e-9)
    assert alone.train_loss != without_dropout.train_loss


def test_it_is_saved_rewound_and_resumed(extras):
    extras.append(Halved(1))
    run = reopen(runs.saved(**SETTINGS, at=200)).caught_up()
    for step in (230, 70):
        runs.go_to(run, step)
        assert runs.sha(run.cursor) == runs.result(**SETTINGS, steps=step).weights_sha256
        assert run.cursor.network().params["layer1.batches"] == step


def test_the_exported_script_and_the_weights_predict_alike(torch):
    runs.saved(**SETTINGS, at=15)
    table = SHIPPED["penguins"].path
    assert cli("export", "latest", "--script", "model.py").status == 0
    ours = cli("predict", "model.safetensors", table).out
    assert ours == cli("predict", "latest", table).out
    theirs = subprocess.run(
        [sys.executable, "model.py", table], capture_output=True, text=True, check=True
    ).stdout
    assert [line.split(",")[0] for line in ours.splitlines()[1:]] == theirs.split()[-344:]
