"""Checks a run on its validation rows as it trains, and holds on to the best weights."""

import numpy as np

from acttui.data.dataset import Dataset
from acttui.net.network import Network
from acttui.observe.checks import Checks, next_check
from acttui.train.measure import Scoring


class Validator:
    def __init__(self, data: Dataset, batch_size: int) -> None:
        self._data = data
        # Far enough apart that checking takes about a tenth of the time of training.
        steps_of_work = len(data.validation) // min(batch_size or len(data.train), len(data.train))
        self._least_gap = max(4, 2 << steps_of_work.bit_length())
        self.kept: dict[int, tuple[tuple[float, int], Network]] = {}
        """For each seed: the loss and step of its best check, and the network as it was then."""

    def next_step(self, step: int) -> int:
        return next_check(step, self._least_gap)

    def is_due(self, step: int) -> bool:
        return not step or self.next_step(step - 1) == step

    def is_due_before_a_change(self, step: int, last_change: int) -> bool:
        """A change may ruin the best weights so far. Of many close together, the first will do."""
        return next_check(last_change, least_gap=1) <= step

    def check(self, step: int, networks: list[Network], checks: Checks) -> None:
        if step in checks.figures:
            return
        parts = {"validation": self._data.validation}
        fits = [Scoring(it, self._data, parts).finish().fits()["validation"] for it in networks]
        checks.figures[step] = np.array([(fit.loss, fit.score) for fit in fits])
        for member, (fit, network) in enumerate(zip(fits, networks, strict=True)):
            if member not in self.kept or fit.loss < self.kept[member][0][0]:
                self.kept[member] = (fit.loss, step), network.copy()
