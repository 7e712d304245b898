"""A forward pass counts only if backward comes to it. Evaluation and target networks do not."""

from dataclasses import dataclass, field

from torch import Tensor

from .losses import LossCall
from .sites import Glimpse


class _Flag:
    """All that the program's graph is given to hold, so that it keeps no sample alive."""

    is_set = False

    def __call__(self, gradients: object) -> None:
        self.is_set = True


@dataclass(eq=False)
class Pass:
    """One call of a model, or one operation outside any."""

    models: set[str]
    glimpses: list[Glimpse] = field(default_factory=list)
    losses: list[LossCall] = field(default_factory=list)
    unseen: dict[str, None] = field(default_factory=dict)
    reached: _Flag = field(default_factory=_Flag)
    outputs: int = 0

    def note_output(self, tensor: Tensor) -> None:
        if (node := tensor.grad_fn) is not None:
            node.register_prehook(self.reached)
            self.outputs += 1
