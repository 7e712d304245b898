"""Whether a site's units can be replaced one by one, leaving the model's output as it was.

That holds only for layer → activation → layers, with at most dropout, pooling and flattening after
the activation, and nothing else using either side. Anything more is noted as a tangle.
"""

from torch import Tensor

from .names import Weight
from .operations import Kind
from .sites import Site
from .tags import Operand, Tag
from .trace import Call


def note_input(site: Site, tag: Tag) -> None:
    tag.producer.feeds.add(site)
    if not tag.is_layers_output:
        site.tangle = f"a norm, a residual or the like comes between {site.producer.layer} and it"


def _note_side_path(tag: Tag, to: str) -> None:
    if tag.is_layers_output or (tag.formula and not tag.carries):
        tag.producer.tangle = f"{tag.producer.layer} also feeds {to}"


def note_layer(weight: Weight, operands: list[Operand], is_plain_layer: bool) -> None:
    for _, tag in operands:
        weight.inputs.add(tag.carries)
        _note_side_path(tag, weight.layer)
        if tag.carries and is_plain_layer:
            tag.carries.consumers.add(weight)
        elif tag.carries:
            tag.carries.tangle = f"it feeds {weight.layer}, which is no plain linear or convolution"


def carried_through(call: Call, output: Tensor) -> Site | None:
    """The site whose outputs these still are, unit for unit."""
    op, carried = call.op, None
    for tensor, tag in call.operands:
        if not call.formula:
            _note_side_path(tag, op.name)
        if not tag.carries:
            continue
        is_reshaped = op.kind is Kind.RESHAPE and output.shape != tensor.shape
        has_channels_second = tag.axis == 1 - tensor.dim()
        is_flattened = has_channels_second and output.dim() == 2 and len(output) == len(tensor)
        pools_units = "pool" in op.name and not (has_channels_second and tensor.dim() > 2)
        if op.keeps_units and not pools_units and (is_flattened or not is_reshaped):
            carried = tag.carries
        else:
            tag.carries.tangle = f"its outputs go through {op.name}"
    return carried
