"""A saved run's curves and checkpoints, as tensors that are stored by name."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from acttui.arrays import Array
from acttui.net.layers.base import Named
from acttui.net.network import Layout
from acttui.observe.checks import Checks
from acttui.observe.descent import Descent
from acttui.observe.history import BatchLosses, History, sample_type
from acttui.protocol.findings import KINDS
from acttui.store.journal import DamagedError
from acttui.timeline.timeline import Branch, Checkpoint
from acttui.train.state import ROWS, Snapshot
from acttui.train.trainer import Position
from acttui.writing import replacing, save_tensors

START, CURVES = "start.safetensors", "curves.safetensors"
LATEST, REWIND = "latest.safetensors", "rewind.safetensors"


def _checksum(arrays: Named) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        heading = f"{name}{array.dtype.str}{array.shape}".encode()
        total = zlib.crc32(array.data, zlib.crc32(heading, total))
    return total


def write_arrays(path: Path, arrays: Named) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as scratch:
        save_tensors(arrays | {"crc32": np.array([_checksum(arrays)], np.int64)}, scratch, {})


def read_arrays(path: Path) -> Named:
    try:
        arrays = load(path.read_bytes())
        if arrays.pop("crc32").tolist() != [_checksum(arrays)]:
            raise DamagedError(path.name, "wrong checksum")
    except (SafetensorError, KeyError, ValueError, FileNotFoundError) as error:
        raise DamagedError(path.name, error) from None
    return arrays


def names_tensor(names: Sequence[str]) -> Array:
    return np.frombuffer(json.dumps(list(names)).encode(), np.uint8)


def curve_tensors(branches: list[Branch]) -> Named:
    tensors = {"finding_kinds": names_tensor(KINDS)}
    for branch in branches:
        key = f"branch.{branch.number}"
        samples, losses = branch.history.samples, branch.history.losses
        tensors |= {f"{key}.{name}": samples[name] for name in samples.dtype.names or ()}
        tensors[f"{key}.batch_losses"] = losses.table[:, : losses.recorded // losses.width + 1]
        tensors[f"{key}.batch_span"] = np.array([losses.width, losses.recorded], np.int64)
        steps, *figures = branch.history.checks.series()
        tensors |= {f"{key}.check_steps": steps, f"{key}.checks": np.stack(figures, 1)}
    return tensors


def read_history(tensors: Named, branch: int, hidden: tuple[int, ...]) -> History | None:
    """None for a branch that was forked since the curves were written."""
    key = f"branch.{branch}"
    if f"{key}.step" not in tensors:
        return None
    samples = np.zeros(len(tensors[f"{key}.step"]), sample_type(hidden))
    for name in samples.dtype.names or ():
        unknown = np.nan if samples[name].dtype.kind == "f" else 0
        samples[name] = tensors.get(f"{key}.{name}", unknown)

    stored_bits, samples["findings"] = samples["findings"].copy(), 0
    for place, kind in enumerate(json.loads(tensors["finding_kinds"].tobytes())):
        if kind in KINDS:
            samples["findings"] |= (stored_bits >> place & 1) << KINDS.index(kind)

    losses, table = BatchLosses(), tensors[f"{key}.batch_losses"]
    losses.width, losses.recorded = tensors[f"{key}.batch_span"].tolist()
    losses.table[:, : table.shape[1]] = table
    samples["steady"] |= samples["exact"]
    steps, figures = (tensors.get(f"{key}.{it}", np.empty(0)) for it in ("check_steps", "checks"))
    checks = {step: row[None] for step, row in zip(steps.tolist(), figures, strict=True)}
    return History(samples, losses, Checks(checks))


def checkpoint_tensors(checkpoints: list[Checkpoint], layout: Layout) -> Named:
    """Each tensor has a row for each checkpoint."""
    snapshots = [it.snapshot for it in checkpoints]
    tensors = {
        "branch": np.array([it.branch for it in checkpoints]),
        "position": np.array([it.position for it in checkpoints]),
        "rows_used": np.array([it.rows_used for it in snapshots]),
        "descent.steps": np.array([it.descent.steps for it in snapshots]),
        "descent.sums": np.array([it.descent.sums for it in snapshots]),
    }
    for name, span in layout.spans.items():
        tensors[f"{name}.fresh_at"] = np.array([it.fresh_at[name] for it in snapshots])
        for row, part in enumerate(ROWS):
            rows = [it.buffer[row, span] for it in snapshots]
            tensors[f"{name}.{part}"] = np.array(rows) if len(rows) > 1 else rows[0][None]
    return tensors


def read_checkpoints(tensors: Named, layout: Layout, origin: Snapshot) -> list[Checkpoint]:
    """A parameter that the file does not name is as it was at the `origin`."""
    checkpoints = []
    for at, branch in enumerate(tensors["branch"].tolist()):
        buffer, fresh_at = origin.buffer.copy(), dict(origin.fresh_at)
        for name, span in layout.spans.items():
            if f"{name}.value" in tensors:
                fresh_at[name] = int(tensors[f"{name}.fresh_at"][at])
                for row, part in enumerate(ROWS):
                    buffer[row, span] = tensors[f"{name}.{part}"][at]
        position = Position(*tensors["position"][at].tolist())
        descent = Descent(1, int(tensors["descent.steps"][at]), tensors["descent.sums"][at].copy())
        snapshot = Snapshot(position.step, int(tensors["rows_used"][at]), fresh_at, buffer, descent)
        checkpoints.append(Checkpoint(branch, position, snapshot))
    return checkpoints
