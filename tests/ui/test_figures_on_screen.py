"""With large counts, long names and extreme values, what each view prints is the frame's."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len

from acttui.protocol import commands as c
from acttui.protocol.probes import Example, Point
from acttui.text import table_lines
from tests.support import runs
from tests.support.pages import Bench

CLASSES = ["कल", "कुल", "猫猫 and a name that goes on and on and on", "🐈"]
NAMES = [f"{word} as it was measured at the station" for word in ("depth", "width", "height")]
FIGURE = r"-?\d[\d.]*(?:e-?\d+)?"
SIZES = [(80, 24), (120, 36), (200, 50)]


@pytest.fixture(scope="module", params=[1e-4, 1, 1e4])
def extreme(request, tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("extreme")
    x = rng.normal(size=(6000, 3))
    frame = pd.DataFrame(x * [1e9, 1e-9, 1], columns=NAMES)
    frame.assign(kind=np.take(CLASSES, (x[:, :2] > 0) @ [1, 2])).to_csv(
        folder / "d.csv", index=False
    )
    plan = runs.scenario(
        source=str(folder / "d.csv"), hidden=[1100, 12], init_gain=request.param, steps=20, lr=1e-9,
        init_bias=-1.5 * request.param,
    )  # fmt: skip
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("acttui.store.folders.user_state_path", lambda *_, **__: folder)
        bench = Bench(plan)
        bench.do(c.Nudge("lr", 1))
        bench.run_to_the_end()
        while not bench.look().reading.exact:
            bench.turn()
    return bench


def reads(pattern, text, *values):
    found = re.search(pattern.replace("#", f"({FIGURE})"), text)
    assert found, f"{pattern}\n{text}"
    for shown, value in zip(found.groups(), values, strict=True):
        last_digit = 10.0 ** Decimal(shown).normalize().as_tuple().exponent
        assert abs(float(shown) - value) <= 0.51 * min(last_digit, abs(value)), (pattern, text)


@pytest.mark.parametrize("size", SIZES)
def test_every_views_figures(extreme, size):
    bench, reading = extreme, extreme.frame.reading
    first, last = reading.layers
    bench.chosen.layer, bench.chosen.item, bench.chosen.zoom = None, 0, None

    text = bench.text("overview", size)
    reads("train # ", text, reading.train.loss)
    assert f"test {100 * reading.test.score:.1f}%" in text
    for layer in reading.layers:
        reads(
            rf"(?m) {layer.dead}/{layer.units} .* {layer.inactive} .* # │$", text, layer.grad_norm
        )

    text = bench.text("layer", size)
    reads("mean #  std #", text, first.mean, first.std)

    text = bench.text("units", size)
    assert f"✗ {first.dead} dead" in text
    reads("bias +# ", text, runs.tensors(bench.run.cursor)["0.bias"][0])

    bench.chosen.zoom = "gradient"
    text = bench.text("flow", size)
    reads(r"│ +# +# +# +│", text, first.grad_norm, last.grad_norm, reading.output_grad_norm)
    bench.chosen.zoom = None

    reads(
        r" 20 .*latest +# +# ",
        bench.text("history", size),
        reading.train.loss,
        first.dead + last.dead,
    )

    text, example = bench.text("output", size), bench.seen[Example(Point(0))]
    reads(r"depth.* # │.*\n.*width.* # │", text, *example.x[:2])
    reads("cross-entropy # ", text, example.loss)

    assert "4,800 training and 1,200 test rows" in bench.text("data", size)

    bench.chosen.pointer.choose(2, 11, 1100)
    text, tensors = bench.text("network", size), runs.tensors(bench.run.cursor)
    reads(r"▶h1100 +#", text, tensors["2.weight"][11, 1099])
    assert f"of {3300 + 13_200 + 48:,} weights" in text

    for view in (
        "overview",
        "layer",
        "units",
        "flow",
        "history",
        "output",
        "data",
        "network",
        "gallery",
    ):
        assert {cell_len(line) for line in bench.page(view, size).lines()} == {size[0]}, view


def test_names_keep_their_marks_and_their_columns(extreme):
    text = extreme.text("output")
    assert "कल " in text
    assert "कुल " in text
    lines = table_lines([[name, "1"] for name in CLASSES])
    assert len({cell_len(line) for line in lines}) == 1


def test_a_units_weights_go_by_the_columns_names(extreme):
    extreme.chosen.layer = None
    assert re.search(r"depth as it .*\n.*width as it", extreme.text("units"))
