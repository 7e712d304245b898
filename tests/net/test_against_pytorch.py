"""Whole runs against PyTorch in float64."""

import numpy as np
import pytest

from acttui.net.activations import ACTIVATIONS
from acttui.net.optimizers import OPTIMIZERS
from acttui.train.batches import RowOrder
from tests.support import runs

SOURCES = {"binary": "moons", "multiclass": "penguins", "regression": "bumps"}


def module(torch, name, alpha=None):
    nn = torch.nn

    class Sine(nn.Module):
        def forward(self, z):
            return z.sin()

    return {
        "linear": nn.Identity(),
        "relu": nn.ReLU(),
        "leaky_relu": nn.LeakyReLU(alpha or 0.01),
        "prelu": nn.PReLU(),
        "elu": nn.ELU(alpha or 1.0),
        "selu": nn.SELU(),
        "gelu": nn.GELU("tanh"),
        "silu": nn.SiLU(),
        "softplus": nn.Softplus(),
        "mish": nn.Mish(),
        "sigmoid": nn.Sigmoid(),
        "tanh": nn.Tanh(),
        "sine": Sine(),
    }[name].double()


class Twin:
    """The same network, data and batches in PyTorch."""

    def __init__(self, torch, trainer):
        self.torch, self.trainer, self.step = torch, trainer, 0
        sizes, layers = trainer.sizes, []
        for index, layer in enumerate(trainer.in_force.layers):
            layers += [torch.nn.Linear(*sizes[index : index + 2]), module(torch, layer.activation)]
        self.model = torch.nn.Sequential(*layers[:-1]).double()
        self.model.load_state_dict({k: torch.tensor(v) for k, v in runs.tensors(trainer).items()})
        self.x, self.y = (
            torch.tensor(trainer.data.train.x[:, :-1]),
            torch.tensor(trainer.data.train.targets),
        )

    def use(self, name, lr):
        optim, parameters = self.torch.optim, self.model.parameters()
        self.optimizer = {
            "sgd": optim.SGD,
            "momentum": lambda *a, **k: optim.SGD(*a, momentum=0.9, **k),
            "rmsprop": optim.RMSprop,
            "adam": optim.Adam,
        }[name](parameters, lr=lr)

    def loss(self, rows=slice(None)):
        functional = self.torch.nn.functional
        return {
            "binary": functional.binary_cross_entropy_with_logits,
            "multiclass": functional.cross_entropy,
            "regression": functional.mse_loss,
        }[self.trainer.data.summary.task](self.model(self.x[rows]), self.y[rows])

    def train_both(self, steps, l2=0.0, l1=0.0):
        order, batch = (
            RowOrder(len(self.x), self.trainer.seeds),
            self.trainer.in_force.shared.batch_size,
        )
        weights = [it.weight for it in self.model[::2]]
        for _ in range(steps):
            rows = order.read(self.step * batch, batch)[0] if batch else slice(None)
            self.optimizer.zero_grad()
            (
                self.loss(rows)
                + sum(l2 / 2 * w.square().sum() + l1 * w.abs().sum() for w in weights)
            ).backward()
            self.optimizer.step()
            self.step += 1
        ours, theirs = runs.tensors(runs.train(self.trainer, steps)), self.model.state_dict()
        assert ours.keys() == theirs.keys()
        for key, value in ours.items():
            np.testing.assert_allclose(value, theirs[key].numpy(), rtol=0, atol=1e-8, err_msg=key)


def twin(torch, **settings):
    trainer = runs.trainer(**{"hidden": [9, 6], "dtype": "float64", "lr": 0.003} | settings)
    made = Twin(torch, trainer)
    made.use(trainer.in_force.layers[0].optimizer, trainer.in_force.layers[0].lr)
    return made


@pytest.mark.parametrize("task", SOURCES)
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_run_with_switches(torch, optimizer, task):
    pair = twin(torch, source=SOURCES[task], optimizer=optimizer)
    pair.train_both(150)
    pair.trainer.apply(
        runs.event(150, activation="elu", alpha=0.5, lr=0.001, weight_decay=0.01, l1=0.001)
    )
    pair.model[1] = pair.model[3] = module(torch, "elu", 0.5)
    pair.optimizer.param_groups[0]["lr"] = 0.001
    pair.train_both(150, l2=0.01, l1=0.001)
    pair.trainer.apply(runs.event(300, optimizer="adam", weight_decay=0, l1=0))
    pair.use("adam", 0.001)
    pair.train_both(50)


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


def test_a_switch_to_prelu_gives_its_alpha_a_fresh_optimizer_state(torch):
    pair = twin(torch, source="moons")
    pair.train_both(40)
    pair.trainer.apply(runs.event(40, layer=2, activation="prelu"))
    pair.model[3] = module(torch, "prelu")
    pair.optimizer.add_param_group({"params": pair.model[3].parameters()})
    pair.train_both(40)


def test_a_redrawn_layer_starts_its_optimizer_state_afresh(torch):
    pair = twin(torch, source="moons")
    pair.train_both(40)
    pair.trainer.apply(runs.event(40, layer=1, init="xavier"))
    pair.model.load_state_dict({k: torch.tensor(v) for k, v in runs.tensors(pair.trainer).items()})
    for parameter in pair.model[0].parameters():
        del pair.optimizer.state[parameter]
    pair.train_both(40)


def test_reported_loss_and_gradient_norms(torch):
    outcome = runs.outcome(source="digits", hidden=[300, 200], dtype="float64", steps=20)
    pair = Twin(torch, outcome.trainer)
    loss = pair.loss()
    loss.backward()
    assert outcome.result.train_loss == pytest.approx(loss.item(), rel=1e-12)
    for layer, linear in zip(outcome.result.layers, pair.model[::2], strict=False):
        assert layer.grad_norm == pytest.approx(linear.weight.grad.norm().item(), rel=1e-10)
