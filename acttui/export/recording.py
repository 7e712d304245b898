"""Turns a run into the scenario that replays it."""

from collections.abc import Sequence
from dataclasses import replace

from acttui.scenario.result import Expectation, Result
from acttui.scenario.scenario import Scenario
from acttui.scenario.setup import Change
from acttui.train.judge import fingerprint
from acttui.train.trainer import Trainer


def recording(
    scenario: Scenario, trainer: Trainer, changes: Sequence[Change], expect: Result | None = None
) -> Scenario:
    """`expect` gives the figures to hold later replays to."""
    expectations = _expectations_from(expect) if expect else []
    if trainer.stopped:  # the replay must attempt the step that failed
        expectations = [Expectation("status", equals="diverged")]
    return Scenario(
        scenario.name,
        scenario.title,
        replace(scenario.settings, steps=trainer.step + trainer.stopped),
        tuple(_without_overridden(changes)),
        tuple(expectations),
        recorded=fingerprint(trainer),
    )


def _without_overridden(changes: Sequence[Change]) -> list[Change]:
    """Of several presses of one key with no step between them, only the last has any effect."""

    def aim(change: Change) -> object:
        return change.step, change.layer, change.values.keys()

    return [
        change
        for change, following in zip(changes, [*changes[1:], None], strict=False)
        if not following
        or aim(change) != aim(following)
        or "revive" in change.values
        or change.note
    ]


def _expectations_from(result: Result) -> list[Expectation]:
    """Bounds wide enough for another machine's rounding, which training amplifies."""
    expectations = []
    if result.train_loss is not None:
        low, high = result.train_loss / 2 - 0.01, result.train_loss * 2 + 0.01
        bounds = [float(f"{bound:.3g}") if bound > 0 else None for bound in (low, high)]
        expectations.append(Expectation("train_loss", min=bounds[0], max=bounds[1]))
    margins = {"train_accuracy": 0.05, "test_accuracy": 0.05, "train_r2": 0.05, "test_r2": 0.05}
    for metric, margin in (margins | {"dead_fraction": 0.1, "inactive_fraction": 0.1}).items():
        if isinstance(value := result.value(metric), float):
            low, high = round(value - margin, 2), round(value + margin, 2)
            expectations.append(
                Expectation(
                    metric,
                    min=low if low > 0 or value < 0 else None,
                    max=min(high, 1.0) if high < 1 or low <= 0 else None,
                )
            )
    return expectations + [Expectation(finding.kind, equals=True) for finding in result.findings]
