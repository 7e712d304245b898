"""What a saved run's files hold, whichever format they are in."""

from dataclasses import dataclass, field

from acttui.data.dataset import Dataset
from acttui.net.layers.base import Named
from acttui.scenario.scenario import Scenario
from acttui.store.journal import Journal


@dataclass(frozen=True)
class Contents:
    journal: Journal
    scenario: Scenario
    data: Dataset
    start: Named | None
    curves: Named
    latest: Named | None
    rewind: Named | None
    notes: list[str] = field(default_factory=list)
