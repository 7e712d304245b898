"""Activations and their slopes, drawn over a layer's inputs."""

from collections.abc import Sequence

from acttui.draw.canvas import BOLD, Area
from acttui.draw.chart import Chart, Scale
from acttui.draw.marks import histogram_bars
from acttui.protocol.probes import FunctionSeen
from acttui.protocol.reading import Histogram


def functions_over_inputs(
    area: Area, functions: Sequence[tuple[FunctionSeen, int, int]], inputs: Histogram
) -> None:
    """Each comes with the inks of its f and its f′. The last is drawn on top."""
    palette, x = area.palette, Scale(inputs.low, inputs.high)
    rest, below = area.cut_bottom(area.height // (3 if len(functions) == 1 else 5) + 1)
    upper, lower = rest.cut_bottom(max(rest.height // 3, 2))
    upper = upper.part(height=upper.height - (upper.height > 5))
    values = [(it.z, it.value, ink) for it, ink, _ in functions]
    slopes = [(it.z, it.slope, ink) for it, _, ink in functions]
    for part, name, curves in ((upper, "f", values), (lower, "f′", slopes)):
        chart = Chart(part, x, Scale.around(*(y for _, y, _ in curves)), x_labels=False)
        chart.vertical(0, palette.faint)
        if chart.y.low < 0:
            chart.horizontal(0, palette.faint)
        for z, y, ink in curves:
            chart.line(z, y, ink, merge=False)
        chart.plot.text(0, 0, name, curves[-1][2], BOLD)
    chart = Chart(below, x, None)
    histogram_bars(chart.plot, inputs)
    below.right(Chart.GUTTER - 1, below.height - 2, "data", palette.primary, BOLD)
    below.text(1, below.height - 1, "z", palette.dim)
