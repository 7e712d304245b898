"""A watched run on the dashboard's pages, after it has been saved and opened again."""

import re

import pytest
import torch
from torch import nn

from acttui.protocol.commands import Browse
from acttui.protocol.probes import Curves, UnitTimeline
from acttui.subjects.pytorch.record import from_bytes, to_bytes
from acttui.subjects.pytorch.subject import Watched
from acttui.ui.views import offered_views
from tests.support.pages import Bench
from tests.watching import models
from tests.watching.direct import watched
from tests.watching.models import frozen, mlp, points, texts, train
from tests.watching.test_sites import Recurrent


def reopened(program, every=1):
    with watched(every) as run:
        program()
    return Bench(Watched("run", from_bytes(to_bytes(run.record, run.history))))


def deep():
    """Sixty blocks of three layers, with the second layer of block 37 dead."""
    blocks = [nn.Sequential(*mlp(nn.Softsign, 3, 16, 16)) for _ in range(60)]
    blocks[37][2].bias.data[:], blocks[37][3] = -9, nn.ReLU()
    model = nn.Sequential()
    model.add_module("a_very_long_name_for_the_trunk", nn.Sequential(*blocks))
    train(model, points(), 8)


def growing():
    model = mlp(nn.PReLU)
    train(model, points(), 6)
    train(nn.Sequential(model, nn.Tanh(), nn.Linear(4, 4)), points(), 6)


def replaced():
    before, after = mlp(), mlp(nn.Tanh, depth=1, width=7)
    before[0].bias.data -= 50
    train(before, points(), 10)
    train(after, points(), 10)


@pytest.mark.parametrize(
    "program",
    [
        lambda: None,
        lambda: train(Recurrent(), texts(), 6),
        lambda: train(frozen(mlp(nn.Hardswish), 2), points(), 6),
        lambda: train(mlp(), (points()[0] * torch.inf, points()[1]), 6),
        lambda: train(mlp(outputs=1), models.curve(), 20, 9, torch.optim.SGD, nn.MSELoss()),
        growing,
        replaced,
    ],
)
def test_every_view_of_every_frame_can_be_drawn(program):
    bench = reopened(program)
    for command in (Browse(1), Browse(-1), Browse(-1, to_the_end=True)):
        bench.do(command)
        bench.chosen.layer = len(bench.frame.reading.layers) or None
        for view in offered_views(bench.opened):
            for size in ((60, 16), (80, 24), (200, 50)):
                text = bench.text(view, size)
                assert f"step {bench.frame.step}" in text
                assert not re.search(r"\bnan\b", text), text


def test_layers_of_an_earlier_training_are_only_in_its_frames():
    bench = reopened(replaced)
    assert [layer.units for layer in bench.frame.reading.layers] == [7]
    assert "0 of 7 dead" in bench.text()
    assert bench.subject.probes[Curves](Curves()).current.dead.tolist()[0] == [0]
    assert bench.subject.probes[UnitTimeline](UnitTimeline(0))[1].shape[1] == 7
    bench.do(Browse(-1, to_the_end=True))
    assert bench.frame.reading.layers[0].dead == 48


def test_among_hundreds_of_sites_the_dead_one_is_on_the_first_screen():
    bench = reopened(deep)
    assert len(bench.frame.reading.layers) == 180
    for size in ((80, 24), (120, 36)):
        assert re.search(r"37\.3 \+\d+ relu .* ≈16/16", bench.text(size=size))
    assert re.search(r"not seen to fire in \d+ rows", bench.text())


def test_a_sudden_death_shows_at_the_next_frame():
    def kill(step):
        if step == 85:
            model[0].bias.data -= 50

    model = mlp(depth=1)
    bench = reopened(lambda: train(model, points(), 95, each_step=kill), every=10)
    assert "≈48 of 48 dead" in bench.text()


def test_an_earlier_frame_has_its_own_figures_and_findings():
    def kill(step):
        if step == 30:
            model[0].bias.data -= 50

    model = mlp(depth=1)
    bench = reopened(lambda: train(model, points(), 80, batch=128, each_step=kill), every=10)
    assert "48 of 48 units dead" in bench.text()
    while bench.frame.step > 30:
        bench.do(Browse(-1))
    assert f"step {bench.frame.step} of 80" in bench.text()
    assert "0 of 48 dead" in bench.text()
    assert bench.frame.findings == ()
    assert bench.do(Browse(1, to_the_end=True)).step == 80
