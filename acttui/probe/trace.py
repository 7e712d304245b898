"""What is known of the step that is being followed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from . import places
from .formulas import Formula
from .names import Names, Place
from .operations import Operation
from .passes import Pass
from .schedule import Look
from .sites import Site
from .tags import Operand, Tags

_MOST_SENTENCES = 20


@dataclass(slots=True)
class Call:
    """One call of a torch function."""

    op: Operation
    function: Any
    args: tuple[Any, ...]
    options: dict[str, Any]
    tensors: list[Tensor]
    operands: list[Operand]
    """Those of its tensors that come from a layer."""
    formula: Formula | None = None
    root: Tensor | None = None
    """The formula's z."""
    site: Site | None = None
    swap: Callable[[], Tensor] | None = None
    """What to run in its place."""


class Trace:
    def __init__(self, names: Names) -> None:
        self.names, self.tags = names, Tags()
        self.look = Look.NOTHING
        self.passes: list[Pass] = []
        self.current: Pass | None = None
        self.modules: list[Place] = []
        """Those that are running, from the outermost in."""
        self.in_shadow = self.samples_actions = False
        self.unseen: dict[str, None] = {}
        """Sentences, in the order in which they came up."""

    def begin_pass(self, model: str = "") -> Pass:
        self.passes.append(Pass({model}))
        return self.passes[-1]

    def cannot_see(self, sentence: str) -> None:
        if len(self.unseen) < _MOST_SENTENCES:
            (self.current or self).unseen[sentence] = None

    @property
    def leaf(self) -> Place | None:
        """The running module, if it is one of a model's own that does just one small thing."""
        place = self.modules[-1] if self.modules else None
        return place if place and place.is_leaf and place.is_registered else None

    def line_to_edit(self) -> str:
        return (self.leaf and self.leaf.made_at) or places.line()
