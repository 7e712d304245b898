"""Reads a run that acttui 0.1.0 saved, as what format 2 would hold.

Format 1 kept no data. The source is read again as it was then, and must give the same hash.
"""

from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from acttui.data.dataset import Progress
from acttui.errors import InputError
from acttui.net.layers.base import Named
from acttui.observe.descent import Descent
from acttui.scenario.file import event_table, read_event
from acttui.scenario.in_force import InForce
from acttui.scenario.settings import Settings
from acttui.store.arrays import names_tensor, read_arrays
from acttui.store.contents import Contents
from acttui.store.journal import Journal, SavedBranch, read_journal
from acttui.train.limits import layer_sizes
from acttui.train.sources import load_as_format_1

ARRAYS = "arrays.safetensors"
_FINDING_KINDS = (
    *("diverged", "symmetric_units", "exploding_gradient", "saturated", "vanishing_gradient"),
    *("dead_units", "inactive_units", "linear_collapse", "overfitting"),
)


def read_format_1(
    folder: Path, progress: Progress, source: str | None = None, any_data: bool = False
) -> Contents:
    """`source` says where the data is now. With `any_data` it may have changed."""
    arrays, journal = read_arrays(folder / ARRAYS), read_journal(folder)
    scenario = journal.as_scenario(folder)
    # Whatever a weights file said, the preprocessing was fitted afresh.
    settings = replace(scenario.settings, refit=bool(scenario.settings.weights))
    settings = replace(settings, source=source or settings.source)
    if settings.keeps_best:  # it trained on all but the test rows
        settings = replace(settings, keep="last")
    data = load_as_format_1(settings, None if any_data else journal.data_sha256, progress)
    if data is None or layer_sizes(settings, data) != journal.sizes:
        raise InputError(
            f"acttui 0.1 saved it without its data, and {settings.source} is gone or has changed; "
            f"give the file as it was with: acttui resume {folder.name} --data FILE, or add "
            "--set refit=true to train on from other rows"
        )
    journal = replace(journal, branches=[_with_old_revivals(it) for it in journal.branches])
    events = tuple(event.as_made_by_0_1() for event in scenario.events)
    count = sum(name.endswith(".place") for name in arrays)
    return Contents(
        journal=journal,
        scenario=replace(scenario, settings=settings, events=events),
        data=data,
        start=_starting_weights(arrays, journal.sizes, settings) if settings.weights else None,
        curves=arrays | {"finding_kinds": names_tensor(_FINDING_KINDS)},
        latest=_checkpoints(arrays, journal, range(1, 2)),
        rewind=_checkpoints(arrays, journal, range(2, count)) if count > 2 else None,
    )


def _with_old_revivals(branch: SavedBranch) -> SavedBranch:
    changes = (read_event(table, at) for at, table in enumerate(branch.changes, 1))
    return replace(branch, changes=[event_table(it.as_made_by_0_1()) for it in changes])


def _spans(sizes: tuple[int, ...]) -> dict[str, slice]:
    """A row of state held every matrix in order, and then every α."""
    lengths = {
        f"layer{number}.matrix": (inputs + 1) * outputs
        for number, (inputs, outputs) in enumerate(pairwise(sizes), 1)
    }
    lengths |= {f"layer{number}.alpha": 1 for number in range(1, len(sizes) - 1)}
    ends = pairwise([0, *accumulate(lengths.values())])
    return {name: slice(*span) for name, span in zip(lengths, ends, strict=True)}


def _starting_weights(arrays: Named, sizes: tuple[int, ...], settings: Settings) -> Named:
    values, spans, tensors = arrays["checkpoint.0.state"][0], _spans(sizes), {}
    for index, layer in enumerate(InForce.at_the_start(settings).layers):
        matrix = values[spans[f"layer{index + 1}.matrix"]].reshape(-1, sizes[index + 1])
        tensors[f"{2 * index}.weight"], tensors[f"{2 * index}.bias"] = matrix[:-1].T, matrix[-1]
        if layer.function.learns_alpha:
            tensors[f"{2 * index + 1}.weight"] = values[spans[f"layer{index + 1}.alpha"]]
    return tensors


def _checkpoints(arrays: Named, journal: Journal, numbers: range) -> Named:
    places = np.array([arrays[f"checkpoint.{number}.place"] for number in numbers])
    states = np.array([arrays[f"checkpoint.{number}.state"] for number in numbers])
    descents = [_descent(arrays, journal, *place[:3].tolist()) for place in places]
    tensors = {
        "branch": places[:, 0],
        "position": places[:, 1:3],
        "rows_used": places[:, 3],
        "descent.steps": np.array([it.steps for it in descents]),
        "descent.sums": np.array([it.sums for it in descents]),
    }
    for place, (name, span) in enumerate(_spans(journal.sizes).items(), 4):
        tensors[f"{name}.fresh_at"] = places[:, place]
        for row, part in enumerate(("value", "momentum", "power")):
            tensors[f"{name}.{part}"] = states[:, row, span]
    return tensors


def _descent(arrays: Named, journal: Journal, branch: int, step: int, made: int) -> Descent:
    """As near as the branch's coarser record of batch losses gives it."""

    def changes_of(it: SavedBranch) -> list[dict[str, object]]:
        shared = [] if it.parent is None else changes_of(journal.branches[it.parent])
        return shared[: it.start[1]] + it.changes

    events = [read_event(table, 0) for table in changes_of(journal.branches[branch])[:made]]
    altering = [it.step for it in events if any(change.alters_the_network for change in it.changes)]
    altered = max(altering, default=0)
    width = int(arrays[f"branch.{branch}.batch_span"][0])
    _, totals, counts = arrays[f"branch.{branch}.batch_losses"][:, :, 0]
    means, descent = totals / np.maximum(counts, 1), Descent()
    for bucket in range(altered // width, min(-(-step // width), len(means))):
        steps = min((bucket + 1) * width, step) - max(bucket * width, altered)
        if steps > 0:
            descent.add(np.full((steps, 1), means[bucket]))
    return descent
