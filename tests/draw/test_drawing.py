import numpy as np
import pyte
import pytest
from rich.color import ColorSystem

from acttui.draw.canvas import BOLD, GLYPH, INK, PAPER, Canvas
from acttui.draw.chart import Chart, Scale
from acttui.draw.encode import changed_cells, finished, patch
from acttui.draw.lines import line_dots
from acttui.text import number, percent
from tests.support.pages import COLOURS


@pytest.mark.parametrize("log", [True, False])
@pytest.mark.parametrize(
    "losses",
    [
        [],
        [0.5],
        [0.0, 0.0],
        [1, 0, 1],
        [1e-12, 1e30],
        [1, np.nan, 2],
        [1, np.inf, 2],
        [1e308, 5e-324],
        [np.nan],
    ],
)
def test_any_losses_can_be_charted(losses, log):
    canvas, losses = Canvas(60, 12, COLOURS), np.array(losses, float)
    chart = Chart(canvas.area, Scale.of_steps(len(losses)), Scale.around(losses, log=log))
    chart.line(np.arange(len(losses)) * 100, losses, COLOURS.primary)
    assert (canvas.cells[GLYPH] > 0x2800).any() == (~np.isnan(losses)).any()


def test_one_spike_among_a_million_points_is_drawn():
    x, y = np.linspace(0, 1, 1_000_000), np.full(1_000_000, 0.1)
    y[400_001] = 1
    assert np.flatnonzero(line_dots(x, y, 50, 10)[0]).tolist() == [20]


def test_a_line_lands_on_the_right_dots():
    assert line_dots(np.array([0, 1.0]), np.array([0, 0.0]), 3, 2).tolist() == [[0] * 3, [0xC0] * 3]
    assert line_dots(np.array([0, 0.0]), np.array([0, 1.0]), 2, 2).tolist() == [[0x47, 0]] * 2


def test_patches_bring_a_real_terminal_emulator_to_the_same_picture():
    rng, screen = np.random.default_rng(0), pyte.Screen(30, 6)
    stream, shown = pyte.Stream(screen), np.full((4, 6, 30), -9, np.int32)
    for _ in range(200):
        canvas = Canvas(30, 6, COLOURS)
        for y in range(6):
            word = ["loss", "a b", "⠿▄█", "企鹅 x", "\x1b[2J", "e\u0301"][rng.integers(6)]
            canvas.area.text(
                int(rng.integers(-3, 30)),
                y,
                word,
                int(COLOURS.nth(rng.integers(2))),
                BOLD * int(rng.integers(2)),
            )
        canvas.area.part(*rng.integers(0, 6, 2), 8, 1).highlight()
        cells = finished(canvas.cells, plain=False)
        stream.feed(patch(cells, changed_cells(shown, cells), ColorSystem.TRUECOLOR))
        shown = cells
        for (y, x), glyph in np.ndenumerate(cells[GLYPH]):
            seen = screen.buffer[y][x]
            if glyph:
                assert (seen.data, seen.bg) == (chr(glyph), f"{cells[PAPER, y, x]:06x}")
                assert glyph == 32 or seen.fg == f"{cells[INK, y, x]:06x}"
    assert patch(shown, changed_cells(shown, shown), ColorSystem.TRUECOLOR) == ""


def test_figures_are_never_rounded_into_a_lie():
    assert [percent(it) for it in (0, 0.001, 0.006, 0.994, 0.999, 1)] == [
        "0%",
        "<1%",
        "1%",
        "99%",
        ">99%",
        "100%",
    ]
    assert [number(it) for it in (0, 0.012345, 4.06e-5, 12345, 1e30, None)] == [
        "0",
        "0.0123",
        "4.1e-5",
        "12300",
        "1e30",
        "–",
    ]
