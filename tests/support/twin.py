"""The same network, data and batches in PyTorch, written from the docs of each setting."""

import math

import numpy as np

from acttui.net.layers.dropout import Dropout
from acttui.train.batches import RowOrder
from tests.support import runs

SWISH = "z * sigmoid(alpha * z)"


def module(torch, name, alpha=None, learn_alpha=False):
    nn = torch.nn

    class Sine(nn.Module):
        def forward(self, z):
            return z.sin()

    class Swish(nn.Module):
        def __init__(self):
            super().__init__()
            given = torch.tensor([alpha or 1.0], dtype=torch.float64)
            self.weight = nn.Parameter(given) if learn_alpha else given

        def forward(self, z):
            return z * torch.sigmoid(self.weight * z)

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
        SWISH: Swish(),
    }[name].double()


class Twin:
    def __init__(self, torch, trainer):
        self.torch, self.trainer, self.step, self.rows_used = torch, trainer, 0, 0
        sizes = trainer.sizes
        self.linears = [
            torch.nn.Linear(*sizes[at : at + 2]).double() for at in range(len(sizes) - 1)
        ]
        self.norms = [self._norm(at) for at in range(len(sizes) - 2)]
        self.activations = [self._activation(at) for at in range(len(sizes) - 2)]
        self.copy_weights()
        self.x = torch.tensor(trainer.data.train.x[:, :-1])
        self.y = torch.tensor(trainer.data.train.targets)
        self.optimizers = {}

    @property
    def settings(self):
        return self.trainer.in_force

    def _norm(self, at):
        kind = {"batch": self.torch.nn.BatchNorm1d, "layer": self.torch.nn.LayerNorm}
        name = self.settings.layers[at].norm
        return kind[name](self.trainer.sizes[at + 1]).double() if name in kind else None

    def _activation(self, at):
        layer = self.settings.layers[at]
        return module(self.torch, layer.activation, layer.alpha, layer.learn_alpha)

    @property
    def model(self):
        hidden = zip(self.linears, self.norms, self.activations, strict=False)
        modules = [it for layer in hidden for it in layer if it is not None]
        return self.torch.nn.Sequential(*modules, self.linears[-1])

    def copy_weights(self):
        ours = runs.tensors(self.trainer)
        self.model.load_state_dict({key: self.torch.tensor(it) for key, it in ours.items()})

    def switch(self, layer=None, **values):
        self.trainer.apply(runs.event(self.step, layer, **values))
        if "init" in values:
            self.copy_weights()
        for at in range(len(self.norms)) if layer is None else [layer - 1]:
            if "norm" in values:
                self.norms[at] = self._norm(at)
            if values.keys() & {"activation", "alpha", "learn_alpha"}:
                self.activations[at] = self._activation(at)
            if "init" in values:
                for parameter in self.linears[at].parameters():
                    del self.optimizers[parameter]
        if "optimizer" in values:
            self.optimizers = {}

    def _mask(self, number, chance, rows, units):
        """The masks are the engine's; what is done with them is checked."""
        shape = Dropout.block_shape(units, rows)
        block, step = divmod(self.step, shape[0])
        kept = Dropout(number, chance).kept(self.trainer.seeds[0], block, shape)[step]
        return self.torch.tensor(kept.T).double() / (1 - chance)

    def outputs(self, x, training):
        self.model.train(training)
        for at, layer in enumerate(self.settings.hidden):
            z = self.linears[at](x)
            y = self.activations[at](z if self.norms[at] is None else self.norms[at](z))
            if training and layer.dropout:
                y = y * self._mask(at + 1, layer.dropout, *y.shape)
            x = x + y if layer.residual and at > 0 and x.shape == y.shape else y
        return module(self.torch, self.settings.shared.output)(self.linears[-1](x))

    def loss(self, rows=slice(None), training=False):
        functional = self.torch.nn.functional
        return {
            "binary": functional.binary_cross_entropy_with_logits,
            "multiclass": functional.cross_entropy,
            "regression": functional.mse_loss,
        }[self.trainer.data.summary.task](self.outputs(self.x[rows], training), self.y[rows])

    def _rate(self):
        shared, done = self.settings.shared, self.step / self.settings.shared.last_step
        falling = {"constant": 1, "cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done}
        warmth = min(1, (self.step + 1) / max(shared.warmup, 1))
        return self.settings.layers[0].lr * warmth * falling[shared.schedule]

    def _update(self, parameter):
        """Each parameter has an optimizer of its own, so a new one starts with a fresh state."""
        optim, settings = self.torch.optim, self.settings.layers[0]
        if parameter not in self.optimizers:
            self.optimizers[parameter] = {
                "sgd": optim.SGD,
                "momentum": lambda *a, **k: optim.SGD(*a, momentum=0.9, **k),
                "rmsprop": optim.RMSprop,
                "adam": optim.Adam,
                "adamw": optim.AdamW,
            }[settings.optimizer]([parameter], lr=1)
        is_a_matrix = parameter.ndim == 2
        if is_a_matrix:
            parameter.grad += settings.l1 * parameter.detach().sign()
        self.optimizers[parameter].param_groups[0].update(
            lr=self._rate(), weight_decay=settings.weight_decay if is_a_matrix else 0
        )
        self.optimizers[parameter].step()

    def train_both(self, steps):
        order, shared = RowOrder(len(self.x), self.trainer.seeds), self.settings.shared
        parameters = list(self.model.parameters())
        for _ in range(steps):
            batch = shared.batch_size
            rows = order.read(self.rows_used, batch)[0] if batch else slice(None)
            for parameter in parameters:
                parameter.grad = None
            self.loss(rows, training=True).backward()
            if shared.clip_norm:
                self.torch.nn.utils.clip_grad_norm_(parameters, shared.clip_norm)
            for parameter in parameters:
                self._update(parameter)
            self.step, self.rows_used = self.step + 1, self.rows_used + batch
        ours, theirs = runs.tensors(runs.train(self.trainer, steps)), self.model.state_dict()
        assert ours.keys() == theirs.keys()
        for key, value in ours.items():
            np.testing.assert_allclose(value, theirs[key].numpy(), rtol=0, atol=1e-8, err_msg=key)
