"""Each change gives what the matching edit to the program gives, or is refused with the reason."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.optim import SGD, lr_scheduler
from torch.utils.checkpoint import checkpoint_sequential

from acttui.errors import InputError
from acttui.probe import formulas
from acttui.protocol.commands import Nudge, Steer
from acttui.subjects.pytorch.steering import SWAPS
from tests.watching import models
from tests.watching.direct import watched
from tests.watching.models import drawn, images, mlp, points, train
from tests.watching.test_sites import Around, gelu_by_hand, never_fire


def steered(model, data, command, at=4, steps=12, every=3, **options):
    """The change is in force from the update after `at + 2`."""

    def each_step(step):
        if step == at:
            (run.steering.nudge if isinstance(command, Nudge) else run.steering.steer)(command)

    with watched(every) as run:
        train(model, data, steps, each_step=each_step, **options)
    assert [mark.step for mark in run.record.marks] == [at + 2]
    return run


def same_weights(one, other, exactly=True):
    tolerance = {"rtol": 0, "atol": 0} if exactly else {}
    torch.testing.assert_close(list(one.parameters()), list(other.parameters()), **tolerance)


SCHEDULES = [
    lambda it: lr_scheduler.StepLR(it, 3, 0.5),
    lambda it: lr_scheduler.CosineAnnealingLR(it, 12),
    lambda it: lr_scheduler.OneCycleLR(it, 0.1, 13),
    lambda it: lr_scheduler.LambdaLR(it, lambda step: 1 / (1 + step)),
    lambda it: lr_scheduler.ExponentialLR(it, 0.9),
]


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_rate_is_scaled_under_a_scheduler(schedule):
    class Scaled(SGD):
        updates = 0

        def step(self):
            self.updates += 1
            rate = self.param_groups[0]["lr"]
            self.param_groups[0]["lr"] = rate * (3 if self.updates > 6 else 1)
            super().step()
            self.param_groups[0]["lr"] = rate

    run = steered(model := mlp(), points(), Nudge("lr", 1), optimizer=SGD, schedule=schedule)
    torch.manual_seed(0)
    train(edited := mlp(), points(), 12, optimizer=Scaled, schedule=schedule)
    same_weights(model, edited)
    (edit,) = run.record.edits
    assert edit.startswith("tests/watching/models.py:")
    assert edit.endswith("multiply the rate by 3")


def overwriting(x):
    F.relu(x, inplace=True)
    return x


@pytest.mark.parametrize("own", [nn.ReLU(), nn.ReLU(inplace=True), overwriting, gelu_by_hand])
def test_a_swap_is_the_edited_model_in_training_and_in_evaluation(own):
    def evaluate(model):
        with torch.no_grad():
            return model(points(8)[0])

    def each_step(step):
        if step == 4:
            run.steering.steer(Steer({"activation": "elu", "alpha": 0.5}))

    with watched(every=3) as run:
        train(model := Around(own), points(), 12, each_step=each_step)
        outputs = evaluate(model)

    def edit(step):
        edited.between = nn.ELU(0.5) if step == 5 else edited.between

    torch.manual_seed(0)
    train(edited := Around(own), points(), 12, each_step=edit)
    same_weights(model, edited)
    assert torch.equal(outputs, evaluate(edited))
    (layer,) = run.record.latest.reading.layers
    assert (layer.activation, layer.alpha) == ("elu", 0.5)
    assert "with nn.ELU(0.5)" in run.record.edits[0]


def test_a_swap_of_one_site_leaves_the_other_use_of_its_module():
    run = steered(models.resnet(), images(), Steer({"activation": "tanh"}, layer=3))
    activations = [layer.activation for layer in run.record.latest.reading.layers]
    assert activations == ["relu", "relu", "tanh", "relu", "relu"]


def test_both_sides_offer_the_same_activations():
    assert set(SWAPS) == set(formulas.SWAPS)


def half_dead(model, layer):
    model[layer].bias.data[::2] = -50
    return model


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (lambda: half_dead(mlp(), 0), points),
        (lambda: half_dead(models.cnn(), 0), images),
        (lambda: half_dead(models.cnn(), 3), images),
    ],
)
def test_revival_keeps_the_output_and_brings_units_back(model, data):
    class Still(torch.optim.Adam):
        """Its state builds up, and the weights stand still, until step 45."""

        def step(self):
            self.param_groups[0]["lr"] = 1e-3 * (len(outputs) >= 45)
            super().step()

    def each_step(step):
        with torch.no_grad():
            outputs.append(model(data[0]))
        if step == 40:
            dead[:] = [layer.dead for layer in run.record.latest.reading.layers]
            run.steering.steer(Steer({"revive": "redo"}))

    model, data, outputs, dead = model(), data(), [], []
    with watched() as run:
        train(model, data, 80, batch=128, optimizer=Still, each_step=each_step)
    torch.testing.assert_close(outputs[44], outputs[0], atol=1e-2, rtol=0)
    assert max(dead) >= 4
    assert never_fire(model, data[0])[dead.index(max(dead))] <= max(dead) // 4


class Saving(nn.Sequential):
    def forward(self, x):
        return checkpoint_sequential(list(self), 2, x, use_reentrant=False)


class Skip(Around):
    def forward(self, x):
        hidden = F.relu(self.first(x))
        return self.last(hidden + hidden.roll(1, 1))


class Forked(Around):
    def forward(self, x):
        z = self.first(x)
        return self.last(F.relu(z)) + (2 * z).mean()


def normed():
    model = mlp(between=[nn.BatchNorm1d])
    model[1].bias.data[:] = model[4].bias.data[:] = -50
    return model


SWAP, REVIVE = Steer({"activation": "elu"}), Steer({"revive": "redo"})


@pytest.mark.parametrize(
    ("model", "command", "reason"),
    [
        (lambda: Saving(*mlp()), SWAP, "checkpointing"),
        (lambda: torch.compile(mlp(), backend="eager"), SWAP, "compiled"),
        (lambda: mlp(nn.PReLU), SWAP, "one of the model's weights"),
        (mlp, Nudge("alpha", 1), "relu has no α"),
        (mlp, Steer({"activation": "leaky_relu", "alpha": 7, "lr": 1}), "from 0 to 1"),
        (mlp, Steer({"activation": "elu"}, layer=9), "no layer 9"),
        (normed, REVIVE, "a norm"),
        (lambda: drawn(Skip(None), bias=-50), REVIVE, "go through"),
        (lambda: drawn(Forked(None), bias=-50), REVIVE, "also feeds mean"),
        (lambda: mlp(nn.Tanh), REVIVE, "no unit is dead"),
    ],
)
def test_an_unsound_change_is_refused(model, command, reason):
    with watched() as run:
        train(model(), points(), 6)
        with pytest.raises(InputError, match=reason):
            (run.steering.nudge if isinstance(command, Nudge) else run.steering.steer)(command)
        assert [order for order in run.orders if "change" in order] == []


def test_there_is_no_rate_without_an_optimizer():
    with watched() as run:
        models.by_hand(6)
        with pytest.raises(InputError, match="no optimizer"):
            run.steering.nudge(Nudge("lr", 1))


def test_a_finding_names_the_change_that_it_followed():
    run = steered(mlp(depth=3), points(), Steer({"lr": 3}), at=60, steps=200, every=1)
    finding = run.record.latest.findings[0]
    assert "followed lr ×1000 at step 62" in finding.message
    assert finding.remedies[0].text.startswith("undo your ×1000")


def test_keys_leave_out_the_layers_of_an_earlier_training():
    def each_step(step):
        if step == 20:
            with pytest.raises(InputError, match="no layer 2"):
                run.steering.steer(Steer({"activation": "tanh"}, 2))
            said.append(run.steering.steer(Steer({"activation": "tanh"})))

    before, after, said = mlp(), mlp(depth=1), []
    with watched(3) as run:
        train(before, points(), 30)
        train(after, points(), 30, each_step=each_step)
    assert said[0].startswith("Switched layer after.1.")
