"""The views. To add one, write its `draw` and list it here; its key is its place in the list."""

from collections.abc import Callable
from dataclasses import dataclass

from acttui.draw.canvas import Area
from acttui.ui.context import Context
from acttui.ui.views import data, flow, history, layer, output, overview, units


@dataclass(frozen=True)
class View:
    draw: Callable[[Area, Context], None]
    is_list: bool = False
    """Do ↑ and ↓ move through its rows, in place of choosing a layer?"""


VIEWS = {
    "overview": View(overview.draw),
    "layer": View(layer.draw),
    "units": View(units.draw),
    "flow": View(flow.draw),
    "history": View(history.draw, is_list=True),
    "output": View(output.draw),
    "data": View(data.draw, is_list=True),
}
