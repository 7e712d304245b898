"""What a saved run's files hold, whichever format they are in."""

from dataclasses import dataclass, field

from acttui.data.dataset import Dataset
from acttui.scenario.scenario import Scenario
from acttui.store.journal import Journal
from acttui.train.weights import Tensors


@dataclass(frozen=True)
class Contents:
    journal: Journal
    scenario: Scenario
    data: Dataset
    start: Tensors | None
    curves: Tensors
    latest: Tensors | None
    rewind: Tensors | None
    notes: list[str] = field(default_factory=list)
