"""The views. To add one, write its `draw` and list it here."""

from collections.abc import Callable
from dataclasses import dataclass

from acttui.draw.canvas import Area
from acttui.protocol.messages import Opened
from acttui.protocol.probes import Example, Gallery, LayerDetail, Moments, Printed, WeightRows
from acttui.ui.context import Context
from acttui.ui.views import (
    data,
    flow,
    gallery,
    history,
    layer,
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
    always_has_a_tab: bool = True


VIEWS = {
    "overview": View("1", overview.draw),
    "layer": View("2", layer.draw, lambda run: run.can(LayerDetail)),
    "units": View("3", units.draw),
    "flow": View("4", flow.draw),
    "history": View("5", history.draw, lambda run: run.can(Moments), is_list=True),
    "output": View("6", output.draw, lambda run: run.can(Example)),
    "weights": View("5", weights.draw, lambda run: run.can(WeightRows), is_list=True),
    "program": View(
        "6", printed.draw, lambda run: run.can(Printed), is_list=True, starts_at_the_end=True
    ),
    "data": View("7", data.draw, lambda run: bool(run.info.data.lines), is_list=True),
    "gallery": View(
        "G", gallery.draw, lambda run: run.can(Gallery), is_list=True, always_has_a_tab=False
    ),
}


def offered_views(run: Opened) -> dict[str, View]:
    return {name: view for name, view in VIEWS.items() if view.is_offered(run)}
