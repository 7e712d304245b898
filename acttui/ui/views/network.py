"""The network itself, beside what it predicts and the unit that is chosen."""

from acttui.draw.canvas import Area
from acttui.ui.context import Context
from acttui.ui.network.inspector import draw_inspector
from acttui.ui.network.picture import draw_network
from acttui.ui.network.pointer import Pointer
from acttui.ui.panels.loss import draw_loss
from acttui.ui.panels.prediction import draw_prediction
from acttui.ui.zoom import draw_panels


def _rows_to_read(pointer: Pointer) -> int:
    if pointer.column is None:
        return 0
    inputs = pointer.sizes[max(pointer.column - 1, 0)]
    return min(inputs + 4 + (4 if pointer.stage else 0), 9)


def draw(area: Area, context: Context) -> None:
    pointer = context.chosen.pointer
    is_reading = pointer.column is not None
    spare = area.width - 11 * len(pointer.sizes) - (8 if context.data.drawable_inputs else 14)
    width = max(
        min(spare, area.width * 3 // 10 + (8 if area.height < 24 else 0), 2 * area.height - 2, 52),
        32 if is_reading else 26,
    )
    if spare < 26 and not (is_reading or context.data.drawable_inputs):
        width = 0
    picture, side = area.cut_right(min(width, area.width // 2))
    square = side.width // 2 + 1
    prediction, below = side.cut_top(min(square, side.height - _rows_to_read(pointer)))
    if prediction.height < 5:
        prediction, below = side.cut_top(0)
    elif below.height < 6 and not is_reading:
        prediction, below = side.cut_top(side.height)

    def with_the_example(area: Area, context: Context) -> None:
        draw_prediction(area, context, has_example=pointer.stage is not None or pointer.column == 0)

    draw_panels(
        area,
        context,
        network=(picture, draw_network),
        prediction=(prediction, with_the_example),
        **{"unit": (below, draw_inspector)} if is_reading else {"loss": (below, draw_loss)},
    )
