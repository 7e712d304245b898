"""The picture of the network: choosing, editing, and following an example."""

import re

import numpy as np
import pytest

import acttui
from acttui.draw.canvas import GLYPH, INK
from acttui.protocol import commands as c
from acttui.protocol.probes import Journey, Point
from tests.support import runs
from tests.support.cli import cli
from tests.support.desk import at_a_desk
from tests.support.pages import COLOURS, Bench, built_in
from tests.support.runs import event
from tests.support.twin import Twin

XOR = {"source": "xor4", "standardize": False, "hidden": [2], "init": "zeros", "lr": 0}
BY_HAND = {(1, 1): (0, 1, 1), (1, 2): (-1, 1, 1), (2, 1): (-0.5, 1, -2)}
EDIT = [
    {"layer": layer, "unit": unit, "input": at, "value": value}
    for (layer, unit), values in BY_HAND.items()
    for at, value in enumerate(values)
]


def test_an_edit_sets_the_weights_that_it_names():
    outcome = runs.outcome(event(0, edit=EDIT), **XOR, steps=0)
    tensors = runs.tensors(outcome.trainer)
    assert tensors["0.bias"].tolist() == [0, -1]
    assert tensors["2.weight"].tolist() == [[1, -2]]
    assert outcome.result.train_accuracy == 1


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("{layer = 4, unit = 1, input = 1, value = 1}", "there is no layer 4"),
        ("{layer = 1, unit = 1, input = 3, value = 1}", "only 32 units and 2 inputs"),
        ("{layer = 1, unit = 0, input = 1, value = 1}", "unit"),
        ("{layer = 1, unit = 1, input = 1, value = nan}", "value"),
        ("{layer = 1, unit = 1, value = 1}", "input"),
    ],
)
def test_an_edit_that_cannot_apply_is_refused(tmp_path, edit, said):
    (tmp_path / "s.toml").write_text(f"[[event]]\nstep = 5\nedit = [{edit}]")
    ran = cli("replay", "s.toml")
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


def test_nudges_go_by_tenths_and_are_recorded_and_undone_as_one():
    bench, weight = Bench(runs.scenario(**XOR)), c.Weight(2, 1, 0)
    bench.do(
        c.SetWeights((c.WeightValue(1, 1, 1, 0.5),)), c.SetWeights((c.WeightValue(2, 1, 0, 0.14),))
    )
    bench.do(*(c.NudgeWeight(weight, it) for it in (-1, -1, -1, -1, 1)))
    assert runs.tensors(bench.run.cursor)["2.bias"] == pytest.approx([-0.1])
    bench.do(c.Export("scenario", "run.toml"))
    assert len(acttui.load_scenario("run.toml").events) == 2
    assert acttui.replay("run.toml").weights_sha256 == runs.sha(bench.run.cursor)
    assert bench.do(c.Undo()).made == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "moons", "features": ["squares"]},
        {"source": "penguins", "norm": ["batch", "layer"], "residual": True, "dropout": 0.3},
        {"source": "bumps", "activation": "elu", "output": "tanh"},
    ],
    ids=str,
)
def test_an_examples_figures_are_autograds(torch, settings):
    bench = Bench(runs.scenario(**settings, hidden=[5, 5], dtype="float64"))
    bench.train(20)
    probe, pair = Journey(Point(3), (0, 1, 2, 3)), Twin(torch, bench.run.cursor)
    bench.look({probe})
    row = bench.run.data.test[3:4]
    pair.x, pair.y = torch.tensor(row.x[:, :-1]), torch.tensor(row.targets)
    given, made = [], []
    for linear in pair.linears:
        linear.register_forward_hook(lambda _, x, z: (given.append(x[0]), made.append(z))[0])
    pair.loss().backward()
    for column, linear in enumerate(pair.linears, 1):
        ours, below = bench.seen[probe][column], bench.seen[probe][column - 1]
        assert below.out == pytest.approx(given[column - 1][0].tolist())
        assert ours.total == pytest.approx(made[column - 1][0].tolist())
        assert np.outer(ours.d_total, below.out) == pytest.approx(linear.weight.grad.numpy())


def test_the_gradient_is_seen_to_stop_at_a_unit_with_no_slope():
    bench = Bench(runs.scenario(event(0, edit=EDIT), **XOR))
    bench.chosen.moved = {0: 1.0, 1: 0.0}
    bench.chosen.pointer.choose(1, 1)
    bench.chosen.pointer.go_to_stage(4)
    text, error = bench.text("network"), 1 / (1 + np.exp(-0.5)) - 1
    assert re.search(rf"from above +{-2 * error:.3g} ", text)
    assert re.search(r"slope at z = 0 +0 .*\n.*= ∂loss/∂z +0 ", text)
    assert f"{error:.3g}" in text


def test_lines_show_their_sign_and_a_dead_units_go_dark():
    def line_inks(*edit):
        page = Bench(runs.scenario(event(0, edit=[*EDIT, *edit]), **XOR)).page("network")
        return page.cells[INK, :, :80][page.cells[GLYPH, :, :80] >> 8 == 0x28]

    assert {COLOURS.primary, COLOURS.accent} <= set(line_inks())
    dead = line_inks({"layer": 1, "unit": 2, "input": 0, "value": -9})
    assert COLOURS.accent not in dead  # the one negative weight leads out of that unit
    assert np.mean(dead == COLOURS.faded(COLOURS.faint, 0.42)) == pytest.approx(0.5, abs=0.15)


def test_a_click_on_a_line_chooses_its_weight():
    bench = Bench(runs.scenario(event(0, edit=EDIT), **XOR))
    page = bench.page("network")
    is_negative = (page.cells[INK] == COLOURS.accent) & (page.cells[GLYPH] >> 8 == 0x28)
    actions = {page.action_at(x, y) for y, x in np.argwhere(is_negative[:, :80]).tolist()}
    assert actions == {"point_at(2, 0, 2)"}


def test_a_large_network_says_what_is_left_out():
    bench = Bench(runs.scenario(source="digits", hidden=[100] * 30, init_bias=-1))
    bench.chosen.pointer.choose(17, 77)
    text = bench.text("network")
    first, last = map(int, re.search(r"layers (\d+)–(\d+) of 31", text).groups())
    assert first < 17 <= last
    assert f"of {6400 + 29 * 10_000 + 1000:,} weights" in text
    dead = [bench.frame.reading.layers[at - 1].dead for at in range(first, last + 1)]
    assert [int(it) for it in re.findall(r"100 ✗≤?(\d+)", text)] == dead


def test_xor_is_wired_by_the_keys_and_logits_are_typed():
    async def play(desk):
        async def typed(text):
            await desk.keys("v")
            await desk.pilot.press(*text, "enter")
            desk.turn(4)

        await desk.keys("8")
        for text in ("1 1 0", "1,1,-1", "1 -2 -.5"):
            await desk.keys("down")
            await typed(text)
        assert "train 100%" in desk.text
        await desk.keys("escape")
        await typed("0.9 0.2")
        assert re.search(r"z, the sum 0\.4 .*target 1 ", desk.text)
        await desk.keys("shift+right", "shift+right")
        assert desk.dashboard.chosen.moved[0] == pytest.approx(0.9 + 2 * 1.14 / 30)
        await desk.keys("6")
        await typed("0.2 0.45 0.61 0.08")
        assert re.findall(r"0\.\d{4}", desk.text) == ["0.2138", "0.2745", "0.3221", "0.1896"]

    at_a_desk(built_in(runs.scenario(**XOR)), play)


@pytest.mark.parametrize(("column", "unit"), [(0, 9), (1, 0)])
def test_numbers_that_were_asked_of_the_run_before_are_not_applied(column, unit):
    async def play(desk):
        desk.dashboard.action_point_at(column, unit, 1 if column else None)
        await desk.keys("v")
        desk.type_settings(source="xor4")
        await desk.pilot.press("1", "enter")
        desk.turn(4)
        assert "a new run began meanwhile" in desk.text
        assert (desk.dashboard.chosen.moved, desk.dashboard.frame.marks) == ({}, ())

    at_a_desk(built_in(runs.scenario(source="digits")), play)


def test_the_picture_of_the_run_before_takes_no_clicks():
    def actions(dashboard):
        return {dashboard.canvas.action_at(x, y) or "" for x in range(120) for y in range(36)}

    async def play(desk):
        await desk.keys("8")
        assert any(it.startswith("place_example") for it in actions(desk.dashboard))
        desk.dashboard.receive(desk.subject.opened(2))
        assert actions(desk.dashboard) == {""}

    at_a_desk(built_in(runs.scenario(**XOR)), play)
