"""What is found in a model, under which names, and how its figures compare with a full pass."""

import math
import re
from functools import partial
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.optim import SGD

import acttui
from tests.watching import models
from tests.watching.models import drawn, images, mlp, points, texts, train

pytestmark = pytest.mark.usefixtures("unhurried")


def layers_of(model, data=None, steps=8, **options):
    with acttui.check() as run:
        train(
            model() if not isinstance(model, nn.Module) else model,
            data or points(),
            steps,
            **options,
        )
    assert not run._run.record.fault, run
    return run.result.layers


def line_at(source):
    file, number = source.rsplit(":", 1)
    return (Path(__file__).parents[2] / file).read_text().splitlines()[int(number) - 1]


class Around(nn.Module):
    def __init__(self, between):
        super().__init__()
        self.first, self.last, self.between = nn.Linear(16, 24), nn.Linear(24, 4), between

    def forward(self, x):
        return self.last(self.between(self.first(x)))


def gelu_by_hand(x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * torch.pow(x, 3))))


class Wobble(nn.Module):
    def forward(self, x):
        return x + torch.cos(x) ** 2


@pytest.mark.parametrize(
    ("between", "activation"),
    [
        (F.relu, "relu"),
        (torch.relu_, "relu"),
        (lambda x: x.clamp(min=0), "relu"),
        (lambda x: F.relu(input=x), "relu"),
        (lambda x: torch.where(x > 0, x, 0.1 * x), "leaky_relu"),
        (lambda x: F.relu(x) ** 2, "relu²"),
        (nn.ReLU6(inplace=True), "relu6"),
        (nn.PReLU(24), "prelu"),
        (nn.Hardswish(), "hardswish"),
        (nn.CELU(2), "celu"),
        (gelu_by_hand, "gelu"),
        (lambda x: x * 0.5 * (1 + torch.erf(x / torch.sqrt(torch.tensor(2.0)))), "gelu"),
        (lambda x: x * torch.sigmoid(x), "silu"),
        (lambda x: x * torch.sigmoid(3 * x), "custom"),
        (lambda x: x * torch.tanh(F.softplus(x)), "mish"),
        (lambda x: 1 / (1 + torch.exp(-x)), "sigmoid"),
        (lambda x: torch.sin(3 * x), "sine"),
        (lambda x: nn.Tanh()(x), "tanh"),
        (Wobble(), "custom"),
    ],
)
def test_an_activation_is_found_however_it_is_written(between, activation):
    (layer,) = layers_of(Around(between))
    assert (layer.activation, layer.units) == (activation, 24)


def test_one_in_place_relu_used_twice_is_two_sites_each_with_its_line():
    layers = layers_of(models.resnet, images())
    names = ["1", "2.relu@conv1", "2.relu@conv2", "3.relu@conv1", "3.relu@conv2"]
    assert [(it.name, it.units) for it in layers] == [(name, 8) for name in names]
    assert "nn.ReLU()" in line_at(layers[0].source)
    assert "self.relu(self.norm1" in line_at(layers[1].source)
    assert "return self.relu(out)" in line_at(layers[2].source)


def test_torchs_own_transformer_layer():
    layers = layers_of(lambda: models.Transformer("gelu"), texts())
    assert [(it.name, it.units) for it in layers] == [
        (f"blocks.{block}.linear1.gelu", 32) for block in (0, 1)
    ]
    assert "nn.TransformerEncoderLayer(" in line_at(layers[0].source)


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.out = nn.Conv2d(1, 6, 3), nn.Linear(10, 4)
        self.squeeze, self.excite = nn.Linear(6, 3), nn.Linear(3, 6)
        self.gate, self.up = nn.Linear(6, 10), nn.Linear(6, 10)

    def forward(self, x):
        x = F.relu(self.conv(x))
        x = x * torch.sigmoid(self.excite(F.relu(self.squeeze(x.mean((2, 3))))))[:, :, None, None]
        x = x.mean((2, 3))
        return torch.log_softmax(torch.tanh(self.out(F.silu(self.gate(x)) * self.up(x))), 1)


def test_gates_and_heads_are_left_out_and_swiglu_is_not():
    layers = layers_of(Gated(), images(), loss=F.nll_loss)
    expected = [("conv.relu", 6), ("squeeze.relu", 3), ("gate.silu", 10)]
    assert [(it.name, it.units) for it in layers] == expected


def test_the_units_are_followed_through_a_transpose_of_equal_sizes():
    class Turned(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.out = nn.Conv1d(8, 8, 1), nn.Linear(64, 4)
            self.conv.bias.data[:3] = -100

        def forward(self, x):
            return self.out(F.relu(self.conv(x[:, 0]).transpose(1, 2)).flatten(1))

    assert [it.dead for it in layers_of(Turned(), images())] == [3]


def test_a_skipped_layer_does_not_rename_those_after_it():
    class Skipping(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(nn.Linear(16, 16) for _ in range(3))
            self.out = nn.Linear(16, 4)
            self.layers[2].bias.data[:5] = -100

        def forward(self, x):
            for layer in self.layers:
                if torch.rand(()) < 0.6:
                    x = x + F.relu(layer(x))
            return self.out(x)

    found = {it.name: it.dead for it in layers_of(Skipping(), steps=40)}
    assert found == {"layers.0.relu": 0, "layers.1.relu": 0, "layers.2.relu": 5}


def test_two_models_are_named_as_the_program_names_them():
    with acttui.check() as run:
        models.gan(20)
    assert [it.name for it in run.result.layers] == ["maker.1", "maker.3", "critic.1", "critic.3"]
    assert run.result.step == 20
    assert any("Of 2 optimizers" in note for note in run.result.notes)


def test_a_program_with_no_module_and_no_optimizer():
    with acttui.check() as run:
        models.by_hand(30)
    assert [(it.name, it.units) for it in run.result.layers] == [("first.tanh", 32)]
    assert run.result.step == 30


def test_hundreds_of_sites():
    assert len(layers_of(mlp(depth=300, width=4), steps=5)) == 300


@pytest.mark.parametrize("with_gradients", [False, True])
def test_evaluation_passes_are_not_counted(with_gradients):
    model = drawn(mlp(depth=1), bias=-50, only="0")

    def evaluate(_):
        with torch.set_grad_enabled(with_gradients):
            model(1000 * points(64)[0])  # on which every unit fires

    (layer,) = layers_of(model, steps=20, each_step=evaluate)
    assert layer.dead == 48
    assert layer.rows_seen <= 20 * 32


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.lstm, self.out = nn.Embedding(20, 8), nn.LSTM(8, 8), nn.Linear(8, 20)

    def forward(self, tokens):
        return self.out(self.lstm(self.embed(tokens.T))[0]).permute(1, 2, 0)


def scripted():
    """Older releases of torch, which a watched program may use, have this as `jit.script`."""
    return torch.jit._script.script(mlp())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(
    ("model", "data", "said"),
    [(Recurrent, texts, "inside lstm"), (scripted, points, "TorchScript")],
)
def test_what_cannot_be_seen_is_said_and_its_gradients_are_shown(model, data, said):
    with acttui.check() as run:
        train(model(), data(), 10)
    assert (run.result.status, run.result.layers) == ("healthy", [])
    assert any(said in note for note in run.result.notes)
    rows = run._run.record.latest.weights
    assert len(rows) >= 3
    assert all(row.grad_norm > 0 and row.update_ratio > 0 for row in rows)


def never_fire(model, x):
    """For each ReLU of a Sequential, how many units fire on no row of `x`."""
    counts = []
    with torch.no_grad():
        for layer in model:
            if isinstance(layer, nn.ReLU):
                counts.append(int((x.transpose(0, 1).flatten(1).amax(1) <= 0).sum()))
            x = layer(x)
    return counts


@pytest.mark.parametrize(
    ("model", "data", "lr"),
    [(lambda: mlp(depth=3, width=128), points, 0.06), (models.cnn, images, 0.05)],
)
def test_dead_counts_are_close_to_a_full_pass(model, data, lr):
    model, data = model(), data()
    calming = partial(torch.optim.lr_scheduler.StepLR, step_size=150, gamma=0.01)
    layers = layers_of(model, data, steps=400, lr=lr, batch=64, schedule=calming)
    truth = never_fire(model, data[0])
    assert sum(truth) >= 10
    for layer, dead in zip(layers, truth, strict=True):
        assert abs(layer.dead - dead) <= max(2, 0.08 * layer.units), (layers, truth)


def test_the_gradient_and_the_update_are_the_programs_own():
    model, before = mlp(depth=1, width=16), []
    with acttui.check() as run:
        train(model, points(), 6, each_step=lambda _: before.append(model[0].weight.clone()))
    assert run.result.layers[0].grad_norm == pytest.approx(model[0].weight.grad.norm().item())
    ratio = ((before[-1] - before[-2]).norm() / before[-2].norm()).item()
    assert run._run.record.latest.details[0].update_ratio == pytest.approx(ratio, rel=1e-4)


class Rooted(nn.Module):
    """From its twelfth call, the second layer's output goes through the root of a negative."""

    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(16, 8), nn.Linear(8, 8), nn.Linear(8, 4)
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        hidden = torch.tanh(self.b(F.relu(self.a(x))))
        return self.c(torch.sqrt(hidden + (2 if self.calls < 112 else -2)))


def test_the_first_site_and_step_that_were_not_finite():
    with acttui.check() as run:
        train(Rooted(), points(), 150)
    (finding,) = run.result.findings
    assert (finding.kind, finding.layer) == ("diverged", "b.tanh")
    assert re.search(r"at step 112\b", finding.message)
    assert [layer.dead for layer in run.result.layers] == [0, 0]  # NaN is not silence


@pytest.mark.parametrize(
    "wrap", [torch.fx.symbolic_trace, lambda model: nn.Sequential(model, nn.Softmax(1))]
)
def test_layers_keep_their_names_when_another_model_is_built_around_them(wrap):
    model, data = mlp(), points()
    with acttui.check() as run:
        train(model, data, 3)
        wrapper = wrap(model)
        train(wrapper, data, 1)
        model[2].bias.data -= 100
        train(model, data, 60)
    assert [(it.name, it.dead == 48) for it in run.result.layers] == [("1", False), ("3", True)]


def test_a_trained_part_and_the_head_that_is_put_on_it_are_each_shown_once():
    body, data = mlp(), points()
    with acttui.check() as run:
        train(body, data, 10)
        whole = nn.Sequential(body, nn.Linear(4, 9), nn.Tanh(), nn.Linear(9, 4))
        train(whole, data, 60)
    assert [it.name for it in run.result.layers] == ["body.1", "body.3", "whole.2"]
    assert run.result.status == "healthy"


@pytest.mark.parametrize("is_sick_now", [False, True])
def test_layers_that_only_an_earlier_training_used_are_not_in_the_verdict(is_sick_now):
    data = points()
    with acttui.check() as run:
        model = mlp(depth=3)
        model[2].bias.data -= 100
        train(model, data, 80)
        if not is_sick_now:
            model[2].reset_parameters()
        model = nn.Sequential(model[:4], nn.Linear(48, 4))
        train(model, data, 80)
    assert [it.name for it in run.result.layers] == ["0.1", "0.3"]
    found = {(it.kind, it.layer) for it in run.result.findings if it.layer}
    assert found == ({("dead_units", "0.3")} if is_sick_now else set())
    assert all("model[0][2] " in it.remedy for it in run.result.findings if it.layer)
    assert run.result.status == ("sick" if is_sick_now else "healthy")
    rows = run._run.record.latest.weights
    assert [row.name for row in rows] == ["0.0.weight", "0.2.weight", "1.weight"]


@pytest.mark.parametrize(("sick_fold", "status"), [(3, "healthy"), (4, "sick")])
def test_the_last_fold_is_judged_even_with_no_time_for_frames(sick_fold, status, monkeypatch):
    monkeypatch.setattr("acttui.probe.schedule._CLOSE_ALLOWANCE", 0)
    folds, data = [mlp() for _ in range(5)], points()
    folds[sick_fold][2].bias.data -= 100
    with acttui.check() as run:
        for model in folds:
            train(model, data, 60)
    assert (run.result.status, len(run.result.layers)) == (status, 2)


def test_a_layer_that_has_been_frozen_does_not_show_its_last_gradient():
    model, data = mlp(), points()
    with acttui.check() as run:
        train(model, data, 10)
        model[0].requires_grad_(False)
        train(model, data, 40, held=list(model[2:].parameters()))
    frozen, trained = run.result.layers
    assert math.isnan(frozen.grad_norm)
    assert trained.grad_norm > 0


@pytest.mark.parametrize("has_stepped", [True, False])
def test_a_head_that_is_replaced_behind_the_optimizers_back(has_stepped):
    model, data = mlp(), points()
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    with acttui.check() as run:
        train(model, data, 30, optimizer=(lambda *_, **__: optimizer) if has_stepped else SGD)
        model[4] = nn.Linear(48, 4)
        train(model, data, 120, optimizer=lambda *_, **__: optimizer)
    assert "No optimizer holds 2 trainable tensors (4.weight, 4.bias)" in str(run)


def test_a_new_model_under_an_old_name_has_its_own_shapes_names_and_lines():
    with acttui.check() as run:
        for width in (32, 20):
            model = mlp(width=width)
            train(model, points(), 20)
    shapes = [row.shape for row in run._run.record.latest.weights]
    assert shapes == [tuple(it.shape) for it in model.parameters() if it.dim() > 1]
    alone = layers_of(partial(mlp, width=20))
    assert [(it.name, it.source) for it in run.result.layers] == [
        (it.name, it.source) for it in alone
    ]
