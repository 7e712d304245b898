"""Sick programs get the finding that names their cause, and healthy ones get none."""

from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.optim import SGD, AdamW, RMSprop, lr_scheduler

import acttui
from tests.watching import models
from tests.watching.models import (
    Transformer,
    cnn,
    curve,
    drawn,
    frozen,
    images,
    mlp,
    points,
    resnet,
    texts,
    train,
)

MOMENTUM = partial(SGD, momentum=0.9)


def normal(std):
    return partial(nn.init.normal_, std=std)


def with_a_gap(data):
    x, y = data
    x[::500, 3] = torch.nan
    return x, y


def times(factor, data):
    return data[0] * factor, data[1]


def with_an_income(data):
    x, y = data
    x[:, -1] = 50_000 * x[:, -1]
    return x, y


def shuffled(data):
    return data[0], data[1][torch.randperm(len(data[1]))]


def crossed_mse(output, target):
    with pytest.warns(UserWarning, match="broadcasting"):
        return F.mse_loss(output, target[:, 0])


def head_only():
    model = cnn()
    train(model, images(), held=list(model[-1].parameters()))


def never_stepped():
    class Idle(SGD):
        def __init__(self, parameters, lr):
            super().__init__(parameters, lr)
            self.step = lambda: None

    train(mlp(), points(), optimizer=Idle)


def sparse():
    """Each unit is silent on nineteen rows in twenty, but none on all."""
    model = drawn(mlp(depth=1, width=256), normal(0.25), bias=-1.8, only="0")
    train(model, points(), batch=8, lr=1e-3, steps=300)


def in_the_wrong_order(*calls):
    model, (x, y) = mlp(), points(64)
    optimizer = SGD(model.parameters(), 0.1)
    for _ in range(20):
        loss = F.cross_entropy(model(x), y)
        for call in calls:
            getattr(loss if call == "backward" else optimizer, call)()


def a_dead_last_fold():
    for bias in (0, 0, -5):
        train(drawn(mlp(), bias=bias), points(), 60)


def sparse_gradients():
    model = nn.Sequential(nn.Embedding(20, 16, sparse=True), nn.Tanh(), nn.Linear(16, 20))
    train(model, [tokens[:, 0] for tokens in texts()], lr=0.5, optimizer=SGD)


def one_wild_step(optimizer):
    return lr_scheduler.LambdaLR(optimizer, lambda step: 1000 if step == 150 else 1)


def from_zero():
    return drawn(mlp(), nn.init.zeros_, only="4")


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.router, self.experts = nn.Linear(16, 2), nn.ModuleList([mlp(), mlp()])

    def forward(self, x):
        shares, out = self.router(x).softmax(1), torch.zeros(len(x), 4)
        for place, expert in enumerate(self.experts):
            (rows,) = torch.where(shares[:, place] > 0.5)
            out.index_add_(0, rows, expert(x[rows]) * shares[rows, place, None])
        return out


SICK = {
    "mlp: one wild step": (
        "rate_too_high",
        lambda: train(mlp(), points(), 200, schedule=one_wild_step),
    ),
    "mlp: from zero, at 1e-7": ("rate_too_low", lambda: train(from_zero(), points(), lr=1e-7)),
    "mlp: nll of scaled scores": (
        "wrong_head",
        lambda: train(mlp(), points(), 40, loss=lambda out, y: F.nll_loss(2 * out, y)),
    ),
    "mlp: cleared too soon": (
        "no_gradient",
        lambda: in_the_wrong_order("backward", "zero_grad", "step"),
    ),
    "mlp: no backward": ("no_gradient", lambda: in_the_wrong_order("zero_grad", "step")),
    "mlp: a dead last fold": ("dead_units", a_dead_last_fold),
    "mlp: low biases": ("dead_units", lambda: train(drawn(mlp(), bias=-3), points())),
    "mlp: killed by the rate": ("rate_too_high", lambda: train(mlp(depth=3), points(), lr=1)),
    "mlp: sgd at 30": (
        "rate_too_high",
        lambda: train(mlp(nn.Tanh), points(), lr=30, optimizer=SGD),
    ),
    "mlp: adam at 1e-7": ("rate_too_low", lambda: train(mlp(), points(), lr=1e-7)),
    "mlp: sgd at 1e-5": ("rate_too_low", lambda: train(mlp(), points(), lr=1e-5, optimizer=SGD)),
    "mlp: no step": ("rate_too_low", never_stepped),
    "mlp: deep sigmoid": (
        "vanishing_gradient",
        lambda: train(mlp(nn.Sigmoid, 10), points(), lr=0.1, optimizer=SGD),
    ),
    "mlp: unscaled inputs": (
        "saturated",
        lambda: train(mlp(nn.Tanh), times(500, points()), lr=1e-4),
    ),
    "mlp: constant weights": (
        "symmetric_units",
        lambda: train(drawn(mlp(nn.Tanh), partial(nn.init.constant_, val=0.1), 0), points()),
    ),
    "mlp: large weights": (
        "exploding_gradient",
        lambda: train(drawn(mlp(depth=8), normal(1)), points(), lr=1e-4),
    ),
    "mlp: overflow": (
        "rate_too_high",
        lambda: train(mlp(outputs=1), curve(), lr=2, optimizer=SGD, loss=F.mse_loss),
    ),
    "mlp: a gap in the data": ("diverged", lambda: train(mlp(), with_a_gap(points()))),
    "mlp: softmax twice": ("wrong_head", lambda: train(mlp(head=[nn.Softmax(1)]), points())),
    "mlp: sigmoid on a regression": (
        "wrong_head",
        lambda: train(mlp(outputs=1, head=[nn.Sigmoid()]), curve(), loss=nn.MSELoss()),
    ),
    "mlp: a column against a row": (
        "wrong_head",
        lambda: train(mlp(outputs=1), curve(), 20, loss=crossed_mse),
    ),
    "by hand: a column less a row": (
        "wrong_head",
        lambda: train(mlp(outputs=1), curve(), 20, loss=lambda a, y: (a - y[:, 0]).square().mean()),
    ),
    "mlp: an endless warm-up": (
        "rate_too_low",
        lambda: train(
            mlp(), points(), 320, schedule=lambda it: lr_scheduler.LinearLR(it, 1e-7, 1, 10**8)
        ),
    ),
    "mlp: shuffled targets": (
        "not_learning",
        lambda: train(mlp(outputs=1), shuffled(curve(20_000)), 400, lr=1e-4, loss=F.mse_loss),
    ),
    "mlp: shuffled targets, two at a time": (
        "not_learning",
        lambda: train(
            mlp(outputs=1), shuffled(curve(20_000)), 600, lr=1e-3, loss=F.mse_loss, batch=2
        ),
    ),
    "mlp: one huge input": (
        "unscaled_inputs",
        lambda: train(mlp(outputs=1), with_an_income(curve()), 320, lr=1e-3, loss=F.mse_loss),
    ),
    "mlp: a plain list": ("no_gradient", lambda: train(models.InAPlainList(), points())),
    "mlp: never cleared": ("stale_gradients", lambda: train(mlp(), points(), clears=False)),
    "by hand: never cleared": ("stale_gradients", lambda: models.by_hand(lr=0.01, clears=False)),
    "by hand: tiny rate": ("rate_too_low", lambda: models.by_hand(lr=1e-5)),
    "cnn: low biases": ("dead_units", lambda: train(drawn(cnn(), bias=-5, only="3"), images())),
    "cnn: high rate": ("rate_too_high", lambda: train(cnn(), images(), lr=1)),
    "cnn: nll of raw scores": ("wrong_head", lambda: train(cnn(), images(), 40, loss=F.nll_loss)),
    "cnn: only the head is held": ("no_gradient", head_only),
    "cnn: never cleared": ("stale_gradients", lambda: train(resnet(), images(), 40, clears=False)),
    "transformer: low biases": (
        "dead_units",
        lambda: train(drawn(Transformer(), bias=-8, only="linear1"), texts(), 60),
    ),
    "transformer: high rate": ("rate_too_high", lambda: train(Transformer(), texts(), 60, lr=1)),
    "transformer: low rate": ("rate_too_low", lambda: train(Transformer(), texts(), 60, lr=1e-7)),
    "transformer: detached": ("no_gradient", lambda: train(Transformer(cut=True), texts(), 40)),
    "transformer: softmax twice": (
        "wrong_head",
        lambda: train(Transformer(head=nn.Softmax(-1)), texts(), 40),
    ),
}
HEALTHY = {
    "mlp": lambda: train(mlp(), points()),
    "mlp: barely begun": lambda: train(mlp(), points(), 12, lr=1e-3),
    "mlp: plain sgd": lambda: train(mlp(), points(), lr=0.01, optimizer=SGD),
    "mlp: tanh": lambda: train(mlp(nn.Tanh, 3), points(), lr=0.05, optimizer=MOMENTUM),
    "mlp: a bold rate": lambda: train(mlp(), points(), lr=0.03),
    "mlp: norm and dropout": lambda: train(
        mlp(nn.SiLU, 6, between=[nn.BatchNorm1d, lambda _: nn.Dropout(0.2)]), points()
    ),
    "mlp: regression": lambda: train(mlp(nn.ELU, outputs=1), curve(), loss=F.mse_loss),
    "mlp: log_softmax": lambda: train(mlp(head=[nn.LogSoftmax(1)]), points(), loss=F.nll_loss),
    "mlp: sparse": sparse,
    "mlp: one row a step": lambda: train(mlp(), points(), 400, lr=1e-3, batch=1),
    "mlp: frozen layers": lambda: train(frozen(drawn(mlp(), bias=-0.5, only="0"), 2), points()),
    "mlp: accumulation": lambda: train(mlp(), points(), 60, parts=4, batch=8),
    "mlp: warming up": lambda: train(
        mlp(), points(), 60, lr=1e-3, schedule=lambda it: lr_scheduler.LinearLR(it, 1e-5, 1, 9999)
    ),
    "mlp: from zero": lambda: train(from_zero(), points()),
    "experts": lambda: train(Experts(), points()),
    "sparse gradients": sparse_gradients,
    "by hand": models.by_hand,
    "reinforce": models.reinforce,
    "q-learning": models.q_learning,
    "gan": models.gan,
    "cnn": lambda: train(cnn(), images()),
    "cnn: rmsprop": lambda: train(cnn(nn.LeakyReLU), images(), lr=1e-3, optimizer=RMSprop),
    "cnn: residual": lambda: train(resnet(), images(), 60, lr=0.02, optimizer=MOMENTUM),
    "cnn: frozen layers": lambda: train(frozen(cnn(), 4), images()),
    "transformer": lambda: train(Transformer(), texts(), 60, optimizer=AdamW),
    "transformer: gelu, to a rate of zero": lambda: train(
        Transformer("gelu"), texts(), 60, schedule=lambda it: lr_scheduler.CosineAnnealingLR(it, 60)
    ),
}


def checked(program, seed):
    torch.manual_seed(seed)
    with acttui.check() as run:
        program()
    return run


@pytest.mark.parametrize("name", SICK)
def test_a_sick_program_gets_its_cause_first(name, long):
    kind, program = SICK[name]
    for seed in range(5 if long else 1):
        run = checked(program, seed)
        assert [finding.kind for finding in run.result.findings][:1] == [kind], run
        assert ".py:" in run.result.findings[0].remedy + run.result.findings[0].message, run


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_program_gets_none(name, long):
    for seed in range(5 if long else 1):
        run = checked(HEALTHY[name], seed)
        assert run.result.status == "healthy", run
        assert run.result.layers


@pytest.fixture
def no_time_to_look(monkeypatch):
    for name in ("_CLOSE_ALLOWANCE", "_SHARE", "_LEAST_SHARE"):
        monkeypatch.setattr(f"acttui.probe.schedule.{name}", 0)


@pytest.mark.parametrize("name", ["mlp: one wild step", "mlp: shuffled targets, two at a time"])
def test_what_sets_in_late_is_seen_even_with_no_time_to_look(name, no_time_to_look):
    kind, program = SICK[name]
    assert checked(program, 0).result.findings[0].kind == kind


def test_a_rate_that_has_risen_is_not_judged_by_its_first_steps(no_time_to_look):
    def warm_up(optimizer):
        return lr_scheduler.LambdaLR(optimizer, lambda step: (step / 600) ** 2)

    data = shuffled(points(20_000))
    run = checked(lambda: train(mlp(), data, 320, lr=1e-3, schedule=warm_up), 0)
    assert [finding.kind for finding in run.result.findings] == ["not_learning"]


def test_blank_pixels_are_not_taken_for_images_on_which_nothing_fires():
    def program():
        x, y = shuffled(images(20_000))
        x[:, :, :4] = 0
        model = nn.Sequential(
            nn.Conv2d(1, 4, 1, bias=False), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 64, 4)
        )
        train(model, (x, y), 400, lr=3e-4)

    assert [finding.kind for finding in checked(program, 0).result.findings] == ["not_learning"]


def train_in_order(data, order, batch, lr=3e-3):
    model, (x, y) = mlp(), data
    optimizer = torch.optim.Adam(model.parameters(), lr)
    for rows in order.split(batch):
        optimizer.zero_grad()
        F.cross_entropy(model(x[rows]), y[rows]).backward()
        optimizer.step()


@pytest.mark.parametrize("batch", [1, 16])
@pytest.mark.parametrize("is_sorted", [True, False])
def test_rows_that_come_sorted_by_class_are_pointed_out(batch, is_sorted):
    x, y = points(400 * batch)
    order = y.argsort() if is_sorted else torch.arange(len(y))
    run = checked(lambda: train_in_order((x, y), order, batch), 0)
    said = [*run.result.notes, *(finding.remedy for finding in run.result.findings)]
    assert ("sorted by class" in " ".join(said)) == is_sorted


def test_a_loss_that_is_called_once_for_each_class_is_not_on_sorted_rows():
    def program():
        model, loss = mlp(outputs=1), F.binary_cross_entropy_with_logits
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(300):
            real, fake, ones = torch.randn(32, 16) + 1, torch.randn(32, 16), torch.ones(32, 1)
            optimizer.zero_grad()
            (loss(model(real), ones) + loss(model(fake), 1 - ones)).backward()
            optimizer.step()

    result = checked(program, 0).result
    assert (result.status, result.notes) == ("healthy", [])


def test_sorted_rows_that_teach_nothing_are_to_be_shuffled_first():
    x, y = torch.full((160, 16), 0.5), torch.arange(160) // 40
    run = checked(lambda: train_in_order((x, y), torch.arange(160).repeat(20), 8, lr=3e-4), 0)
    assert run.result.findings[0].remedy.startswith("shuffle the rows"), run
