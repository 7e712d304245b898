"""The loss, the model's picture and every layer at a glance."""

from functools import partial

from acttui.draw.canvas import Area
from acttui.protocol.probes import Curves, Printed
from acttui.ui.context import Context
from acttui.ui.panels import confusion
from acttui.ui.panels.futures import draw_future_losses, draw_future_table
from acttui.ui.panels.layers import draw_layers, wanted_height
from acttui.ui.panels.loss import draw_loss
from acttui.ui.panels.prediction import draw_prediction, has_picture
from acttui.ui.panels.repair import draw_repair
from acttui.ui.views import printed
from acttui.ui.zoom import Panel, draw_panels


def draw(area: Area, context: Context) -> None:
    if context.run.can(Printed) and not context.frame.end:  # its output is all there is so far
        printed.draw(area, context)
        return
    if repair := context.frame.repair:
        draw_repair(area, context, repair)
        return
    race, layers = context.frame.race, len(context.frame.reading.layers)
    below = len(race.futures) + 3 if race else wanted_height(layers, area.height)
    if not (context.run.can(Curves) or has_picture(context)):
        below = area.height - 2  # the loss is only a figure
    curves, table = area.cut_bottom(below)
    curves, picture = curves.cut_right(
        _picture_width(curves, context) if has_picture(context) else 0
    )
    prediction = (picture, draw_prediction) if has_picture(context) else None
    if race:
        loss: Panel = curves, partial(draw_future_losses, race=race)
        futures = table, partial(draw_future_table, race=race)
        draw_panels(area, context, loss=loss, prediction=prediction, futures=futures)
    else:
        loss = curves, draw_loss
        draw_panels(area, context, prediction=prediction, loss=loss, layers=(table, draw_layers))


def _picture_width(area: Area, context: Context) -> int:
    square = 2 * (area.height - 2) + 2
    least = 28 if context.data.drawable_inputs == 2 else max(35, area.width // 3)
    width = min(max(square, least), area.width * 9 // 20)
    if context.data.classes and not context.data.drawable_inputs:
        for_counts = confusion.wanted_width(context)
        if width < for_counts <= area.width // 2:
            return for_counts
    return width
