"""The views. To add one, write its `draw` and list it here."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from acttui.draw.canvas import Area
from acttui.protocol.messages import Opened
from acttui.protocol.probes import (
    Example,
    Gallery,
    LayerDetail,
    Moments,
    Nodes,
    Printed,
    WeightRows,
)
from acttui.ui.context import Context
from acttui.ui.views import (
    data,
    flow,
    gallery,
    history,
    layer,
    network,
    output,
    overview,
    printed,
    units,
    weights,
)


@dataclass(frozen=True)
class View:
    key: str
    draw: Callable[[Area, Context], None]
    is_offered: Callable[[Opened], bool] = lambda run: True
    is_list: bool = False
    """Do ↑ and ↓ move through its rows, in place of choosing a layer?"""
    starts_at_the_end: bool = False
    panels: tuple[str, ...] = ()
    """Those that a lesson's page may zoom."""
    tab_from: float = 0
    """The least width of screen at which it has a tab while another view is open."""


VIEWS = {
    "overview": View("1", overview.draw, panels=("prediction", "loss", "layers")),
    "layer": View(
        "2",
        layer.draw,
        lambda run: run.can(LayerDetail),
        panels=("function", "norm", "outputs", "weights", "time", "alpha"),
    ),
    "units": View("3", units.draw, panels=("fold", "maps", "units", "unit", "time")),
    "flow": View("4", flow.draw, panels=("spread", "gradient", "update", "time")),
    "history": View("5", history.draw, lambda run: run.can(Moments), is_list=True, tab_from=110),
    "output": View(
        "6",
        output.draw,
        lambda run: run.can(Example),
        panels=("output", "prediction", "inputs", "hidden"),
        tab_from=110,
    ),
    "weights": View("5", weights.draw, lambda run: run.can(WeightRows), is_list=True),
    "program": View(
        "6", printed.draw, lambda run: run.can(Printed), is_list=True, starts_at_the_end=True
    ),
    "data": View("7", data.draw, lambda run: bool(run.info.data.lines), is_list=True, tab_from=110),
    "network": View(
        "8",
        network.draw,
        lambda run: run.can(Nodes),
        panels=("network", "prediction", "unit", "loss"),
    ),
    "gallery": View(
        "G",
        gallery.draw,
        lambda run: run.can(Gallery),
        is_list=True,
        panels=("functions", "list", "advice"),
        tab_from=math.inf,
    ),
}


def offered_views(run: Opened) -> dict[str, View]:
    return {name: view for name, view in VIEWS.items() if view.is_offered(run)}
