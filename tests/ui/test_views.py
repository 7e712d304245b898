"""Every view, drawn from real frames."""

import re

import numpy as np
import pytest

import acttui
from acttui.draw.canvas import INK, PAPER
from acttui.draw.palette import DEFAULT, Palette
from acttui.errors import InputError
from acttui.protocol import commands as c
from acttui.protocol.commands import Nudge
from acttui.ui.appearance import LIGHT, palette_for
from acttui.ui.views import VIEWS
from tests.export.test_exports import hostile_table
from tests.support import runs
from tests.support.pages import Bench
from tests.support.runs import event
from tests.support.sampling import one_in

TITLES = {
    "overview": "Loss",
    "layer": "Layer",
    "units": "Layer|Units|Wx",
    "flow": "Gradient norm",
    "history": "History",
    "output": "Output:",
    "data": "training and",
    "network": "Network",
    "gallery": "Gallery",
}
SHAPES = [[], [1], [2, 2], [8] * 50, [1024], [1024, 1024]]


@pytest.mark.parametrize("hidden", SHAPES, ids=lambda it: f"{len(it)}x{it[:1]}")
@pytest.mark.parametrize("source", one_in(2, ["moons", "digits", "sine", "bumps", "penguins"]))
def test_every_view_of_every_kind_of_network(source, hidden):
    bench = Bench(runs.scenario(source=source, hidden=hidden, samples=100, activation="prelu"))
    bench.train(3)
    bench.chosen.layer, bench.chosen.item = len(hidden) or None, -1
    for view in TITLES:
        for size in ((60, 16), (80, 24), (200, 50)):
            assert re.search(TITLES[view], bench.text(view, size)), (view, size)


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "moons", "hidden": [2], "activation": "prelu", "norm": "batch"},
        {"source": "digits", "hidden": [9] * 12},
        {"source": "sine"},
    ],
    ids=str,
)
def test_each_panel_fills_the_screen(settings):
    bench = Bench(runs.scenario(**settings))
    bench.train(3)
    for view in TITLES:
        bench.chosen.zoom = None
        bench.page(view, (80, 24))
        panels = bench.context.panels
        assert panels
        assert not VIEWS[view].panels or set(panels) <= set(VIEWS[view].panels)
        for bench.chosen.zoom in panels:
            lines = bench.page(view, (80, 24)).lines()
            assert (lines[2][0], lines[21][-1]) == ("╭", "╯"), (view, bench.chosen.zoom)
            assert "╮" not in "".join(lines[3:21])


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "sine", "optimizer": "sgd", "lr": 50},
        {
            "source": "bumps",
            "optimizer": "sgd",
            "lr": 50,
            "dtype": "float64",
            "hidden": [2, 2],
            "activation": "prelu",
        },
        {"source": "digits", "init_gain": 1e30},
        {"source": "spiral", "init_gain": 1e30, "classes": 40},
        {"init": "zeros"},
        {"init_gain": 1e-30, "test_fraction": 0},
    ],
    ids=str,
)
def test_every_view_of_a_broken_network(settings):
    bench = Bench(runs.scenario(**settings, steps=150))
    bench.run_to_the_end()
    assert bench.frame.findings
    for view in TITLES:
        assert bench.frame.findings[0].message[:30] in bench.text(view)


@pytest.fixture
def after_the_spike():
    events = event(400, lr=0.3), event(420, lr=0.01)
    settings = {"source": "digits", "hidden": [32], "lr": 0.01, "batch_size": 64, "steps": 600}
    bench = Bench(runs.scenario(*events, **settings))
    bench.run_to_the_end()
    return bench, runs.result(*events, **settings)


def test_the_overview_shows_the_figures_that_replay_gives(after_the_spike):
    bench, result = after_the_spike
    for size in ((80, 24), (120, 36)):
        text = bench.text(size=size)
        assert f"train {result.train_loss:.3g}" in text
        assert f"test {result.test_accuracy:.0%}" in text
        assert f"{result.layers[0].dead}/32" in text
        assert all(it in text for it in ("relu", "lr 0.01", "he", "adam", "lr 0.3", "q quit"))
    assert result.findings[0].message in text


def test_dead_units_differ_by_more_than_colour(after_the_spike):
    bench, result = after_the_spike
    page = bench.page("units", palette=Palette())
    assert (page.cells[[INK, PAPER]] == DEFAULT).all()
    assert "\n".join(page.lines()[3:]).count("✗") == result.layers[0].dead


@pytest.mark.parametrize("view", TITLES)
def test_plain_glyphs_and_sixteen_colours(after_the_spike, view):
    page = after_the_spike[0].page(view, palette=Palette.of_terminal(), plain=True)
    assert not re.search("[\u2800-\u28ff▁▂▃▅▆▇╭]", "".join(page.lines()))
    assert (page.cells[[INK, PAPER]] < 0).all()


def test_the_light_theme_has_enough_contrast():
    def luminance(ink):
        channels = [((ink >> shift & 255) / 255 + 0.055) / 1.055 for shift in (16, 8, 0)]
        return sum(
            weight * value**2.4
            for weight, value in zip((0.2126, 0.7152, 0.0722), channels, strict=True)
        )

    p = palette_for(LIGHT, "truecolor", no_color=False)
    for ink in (
        p.text,
        p.dim,
        p.primary,
        p.accent,
        p.secondary,
        p.good,
        p.warning,
        p.bad,
        *p.series,
    ):
        assert (luminance(p.paper) + 0.05) / (luminance(ink) + 0.05) > 3


def test_one_bad_batch_shows_on_the_loss_chart():
    bench = Bench(runs.scenario(steps=300))
    bench.run_to_the_end()
    bench.run.cursor.branch.history.losses.table[0, 150] = 1e6
    top = bench.page().lines()[3]
    assert re.search("1M.*[\u2801-\u28ff]", top)


def test_only_what_is_on_screen_is_computed():
    bench = Bench(runs.scenario())
    bench.page("units")
    bench.page("history")
    assert {type(probe).__name__ for probe in bench.seen} == {"Curves", "Moments"}


def test_users_words_stay_text():
    bench = Bench(runs.scenario(source=hostile_table()))
    for view in TITLES:
        assert "\x1b" not in bench.text(view)
    assert all(word in bench.text("data") for word in ("[/", "[bold]x", "=1+1", "a?[31mb"))


def test_a_what_if_lists_each_future():
    bench = Bench(runs.scenario(steps=50))
    bench.do(c.WhatIf("lr", [0.001, 1e30], None))
    while bench.playback.moving:
        bench.turn()
    bench.look()
    assert re.search(r"A lr 0.001 +0\.\d+.*\n.*B lr 1e\+30 +diverged", bench.text(size=(80, 24)))


@pytest.mark.parametrize("size", [(120, 36), (100, 36), (200, 50)])
def test_the_confusion_matrix_has_every_figure_apart(size):
    rng = np.random.default_rng(0)
    y = np.arange(50_000) % 10
    np.savez("d.npz", x=np.eye(10)[y] + rng.normal(0, 0.5, (50_000, 10)), y=y)
    bench = Bench(runs.scenario(source="d.npz", hidden=[], lr=0.05, steps=30))
    counts = bench.run_to_the_end().reading.test.confusion
    lines = bench.page(size=size).lines()
    rows = [line.rpartition("││")[2].strip("│").replace("·", "0").split() for line in lines]
    shown = [row[1:] for row in rows if len(row) == 11]
    if "% of row" in lines[2]:
        shares = np.array([[0.5 if it == "<1" else float(it) for it in row] for row in shown])
        assert np.abs(shares - counts / 10).max() <= 0.5
    else:
        assert np.array(shown, int).tolist() == counts.tolist()
    assert ("% of row" in lines[2]) == (size[0] == 100)


def test_a_constant_network_has_a_blank_map():
    bench = Bench(acttui.load_scenario("linear-collapse"))
    bench.do(c.Jump(0, 300, 0))
    page = bench.page()
    assert "a tie everywhere" in "".join(page.lines())
    assert len(np.unique(page.cells[PAPER, 3:15, 90:119])) == 1


def test_futures_are_lettered_in_the_order_of_their_losses():
    bench = Bench(runs.scenario(source="digits", steps=400))
    bench.do(c.WhatIf("activation", ["relu", "tanh", "sigmoid", "gelu", "elu", "linear"], None))
    while bench.playback.moving:
        bench.turn()
    losses = dict(
        zip("ABCDEF", (it.reading.train.loss for it in bench.look().race.futures), strict=True)
    )
    rows = [re.findall("[A-F]", line[7:44]) for line in bench.page(size=(80, 24)).lines()[3:10]]
    assert [it for row in reversed(rows) for it in row] == sorted(losses, key=losses.get)


def test_the_flow_view_shows_gradients_that_are_under_its_axis():
    text = Bench(runs.scenario(hidden=[8] * 4, init_bias=-9)).text("flow", (80, 24))
    assert "5 layers at 0" in text
    assert "▼" in text


def test_a_network_with_no_hidden_layer_refuses_the_keys_for_one():
    bench = Bench(runs.scenario(source="xor", hidden=[]))
    for setting in ("activation", "alpha"):
        with pytest.raises(InputError, match="no hidden layer"):
            bench.subject.commands[Nudge](Nudge(setting, 1, None))


@pytest.mark.parametrize("setting", ["residual", "learn_alpha"])
def test_a_change_that_would_do_nothing_is_refused(setting):
    bench = Bench(runs.scenario(hidden=[8, 4]))
    bench.do(c.Steer({setting: True}))
    assert (bench.notices[-1].is_error, bench.frame.made) == (True, 0)
