"""The chosen example's inputs."""

from rich.cells import cell_len

from acttui.draw.canvas import BOLD, Area, clipped
from acttui.draw.marks import signed_map
from acttui.protocol.probes import Example, ExampleSeen
from acttui.text import number
from acttui.ui.context import Context, extent_text, window


def target_text(context: Context, seen: ExampleSeen) -> str:
    return number(seen.label, 4) if context.regression else context.data.classes[int(seen.label)]


def draw_inputs(area: Area, context: Context, chosen: int | None = None) -> None:
    seen, palette = context.ask(Example(context.chosen.point)), area.palette
    if seen is None:
        return
    image = context.data.image if not chosen else None
    shown = range(0) if image else window(len(seen.x), area.height - 3, chosen or 0)
    title = f"{'Test' if seen.held_out else 'Training'} row {seen.row + 1}"
    keys = "`n` next" + ("  `v` type" if chosen is not None else "  `shift+→` move")
    inside = area.box(
        "Your example" if seen.is_moved else title,
        ("" if image else extent_text(shown, len(seen.x)), palette.dim),
        footer=[
            (
                keys if chosen is not None or context.data.drawable_inputs else "`n` next",
                palette.dim,
            )
        ],
    )
    last, rest = inside.cut_top(1)
    name = "nearest target" if seen.is_moved else "target"
    target = clipped(target_text(context, seen), max(last.width - len(name) - 3, 9))
    last.text(1, 0, clipped(name, last.width - cell_len(target) - 3), palette.dim)
    last.right(last.width - 1, 0, target, None, BOLD)
    if image:
        side = min(rest.width - 2, 2 * rest.height)
        side -= side % image[0] if side > image[0] else 0
        signed_map(rest.centred(side, side // 2), seen.x[: image[0] * image[1]].reshape(image))
    for y, at in enumerate(shown):
        row, text = rest.part(0, y, height=1), number(float(seen.x[at]), 4)
        if at == chosen:
            row.highlight()
        row.text(1, 0, context.input_name(at, row.width - len(text) - 3), palette.dim)
        row.right(row.width - 1, 0, text)
