"""What a loss function is given: what the model's last operation was, and the targets."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from torch import Tensor

from .parcel import Parcel

_MOST_TARGETS = 512
_ELEMENT_BY_ELEMENT = ("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "sub")


@dataclass(frozen=True, slots=True)
class Head:
    name: str
    """`linear` if the last thing done was a layer's product."""
    source: str = ""


LINEAR = Head("linear")


@dataclass(frozen=True)
class LossCall:
    name: str
    source: str
    head: Head | None
    value: Tensor | None
    """None unless it is a plain mean, which can be set beside what guessing would give."""
    targets: Tensor
    """Some of them: (rows, columns)."""
    are_classes: bool
    crossed_shapes: str
    """Of the output and the targets, if broadcasting sets each of one against each of the other."""

    def description(self, parcel: Parcel) -> dict[str, Any]:
        return {
            "name": self.name,
            "source": self.source,
            "head": self.head.name if self.head else "",
            "head_source": self.head.source if self.head else "",
            "value": None if self.value is None else parcel.add(self.value),
            "targets": parcel.add(self.targets),
            "columns": self.targets.shape[1],
            "are_classes": self.are_classes,
            "crossed_shapes": self.crossed_shapes,
        }


def loss_call(
    name: str, source: str, head: Head | None, output: Tensor, target: Tensor, value: Tensor | None
) -> LossCall:
    are_classes = not target.is_floating_point()
    columns = 1 if are_classes or target.dim() != 2 or target.shape[1] > 64 else target.shape[1]
    rows = target.detach().reshape(-1, columns)
    odd_stride = len(rows) * columns // _MOST_TARGETS | 1
    kept = None if value is None else value.detach().clone()
    are_crossed = name in _ELEMENT_BY_ELEMENT and _are_crossed(output.shape, target.shape)
    shapes = f"{list(output.shape)} against {list(target.shape)}" if are_crossed else ""
    return LossCall(name, source, head, kept, rows[::odd_stride].clone(), are_classes, shapes)


def _are_crossed(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Is each stretched along some axis, as [64, 1] and [64] are?"""
    pairs = list(zip_longest(reversed(one), reversed(other), fillvalue=1))
    return any(a < b for a, b in pairs) and any(a > b for a, b in pairs)


def is_a_column_less_a_row(output: Tensor, target: Tensor) -> bool:
    """As when a loss is written by hand, and the output keeps an axis that the targets lack."""
    rows = output.numel()
    return rows > 1 and {tuple(output.shape), tuple(target.shape)} == {(rows, 1), (rows,)}


def is_plain_mean(options: dict[str, Any]) -> bool:
    weighted = any(options.get(it) is not None for it in ("weight", "pos_weight", "size_average"))
    is_smoothed = bool(options.get("label_smoothing"))
    return options.get("reduction", "mean") == "mean" and not weighted and not is_smoothed
