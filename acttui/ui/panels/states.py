"""How a unit's state is marked."""

import numpy as np

from acttui.arrays import Array
from acttui.draw.palette import Palette
from acttui.protocol.reading import UnitState

STATE_MARKS = {
    UnitState.DEAD: "✗",
    UnitState.INACTIVE: "○",
    UnitState.SATURATED: "~",
    UnitState.DORMANT: "·",
}


def state_inks(palette: Palette) -> Array:
    return np.array([palette.primary, palette.dim, palette.secondary, palette.warning, palette.bad])
