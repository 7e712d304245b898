"""How a unit's state is marked."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.canvas import BOLD, Span
from acttui.draw.palette import Palette
from acttui.protocol.reading import UnitState

STATE_MARKS = {
    UnitState.DEAD: "✗",
    UnitState.INACTIVE: "○",
    UnitState.SATURATED: "~",
    UnitState.DORMANT: "·",
}


def state_span(palette: Palette, state: UnitState, is_exact: bool) -> Span:
    """A sample cannot prove that a unit never fires."""
    unsure = "?" if state >= UnitState.INACTIVE and not is_exact else ""
    return state.name.lower() + unsure, int(state_inks(palette)[state]), BOLD


def state_inks(palette: Palette) -> Array:
    return np.array([palette.primary, palette.dim, palette.secondary, palette.warning, palette.bad])
