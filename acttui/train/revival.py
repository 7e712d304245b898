"""Brings inactive units back into use.

A dead ReLU unit outputs zero, so it can be replaced and the output never knows (ReDo: Sokar et
al. 2023). An inactive leaky or smooth unit outputs something, and the layer above may rely on
it. So that layer is fitted again, by least squares, to get the inputs that it had before.
"""

from collections.abc import Callable, Iterator

import numpy as np

from acttui.arrays import Array
from acttui.data.dataset import Dataset, Rows
from acttui.net.heads import HEADS, Head
from acttui.net.layers.norms import LayerNorm
from acttui.net.network import Network
from acttui.observe.tally import predicted_classes
from acttui.train.measure import measure, trace

Draw = Callable[[int], Array]
"""Gives a fresh matrix for the layer with that index."""

_FITTED_ROWS = 4096
_MOST_VALUES = 50_000_000
_RIDGE, _FAINT = 1e-8, 0.01
_BENT_SHARES = (0.25, 0.05, 0.01, 0)


def revive(
    network: Network, data: Dataset, chosen: range, method: str, draw: Draw
) -> dict[int, Array]:
    """Gives the units that it changed, by the index of their layer."""
    idle, relied_on, sites = {}, {}, trace(network, data.train.x[:64]).sites
    for index, layer in enumerate(measure(network, data).layers):
        units = np.flatnonzero(layer.firing == 0)
        if index not in chosen or not layer.rectifier or not len(units):
            continue
        is_silent = layer.can_die and not sites[index].y[units].any()
        if method == "redo" and not is_silent:
            relied_on[index] = units
        else:
            idle[index] = units
    _replace_units(network, data.train, idle, draw, outgoing=method == "redraw")
    if not relied_on:
        return idle
    with np.errstate(all="ignore"):
        head = HEADS[data.summary.task]
        return idle | _revive_keeping_the_fit(network, head, data.train, relied_on, draw)


def _shares_its_way_out(network: Network, index: int) -> bool:
    """Beside a residual connection, a unit's output goes on by more than weights of its own."""
    return bool(network.residuals & {index + 1, index + 2})


def _replace_units(
    network: Network, train: Rows, units: dict[int, Array], draw: Draw, outgoing: bool
) -> None:
    """New incoming weights and a zero bias, with `outgoing` weights that are new or else zero."""
    matrices = network.matrices
    for index, chosen in units.items():
        norm, size = (
            network.norms[index],
            _FAINT if _shares_its_way_out(network, index) and not outgoing else 1,
        )
        if isinstance(norm, LayerNorm):  # its units' inputs scale each other, so those stay
            gain, shift = norm.parts(network.params, "gain", "shift")
            u = (trace(network, train.x[:_FITTED_ROWS]).sites[index].z - shift) / np.where(
                gain, gain, 1
            )
            gain[chosen], shift[chosen] = size, -size * np.median(u[chosen], 1, keepdims=True)
            continue
        matrices[index][:, chosen] = draw(index)[:, chosen] * (1 if norm.is_on else size)
        matrices[index][-1, chosen] = 0
        if norm.is_on:
            gain, shift, mean, variance = norm.parts(
                network.params, "gain", "shift", "mean", "variance"
            )
            z = trace(network, train.x[:_FITTED_ROWS]).sites[index].before_norm
            assert z is not None
            gain[chosen], shift[chosen] = size, 0
            mean[chosen, 0], variance[chosen, 0] = z[chosen].mean(1), z[chosen].var(1)
    # These go second, so that no revived unit is fed by another that was revived below it.
    for index, chosen in units.items():
        if not _shares_its_way_out(network, index):
            matrices[index + 1][chosen] = draw(index + 1)[chosen] if outgoing else 0


def _revive_keeping_the_fit(
    network: Network, head: Head, train: Rows, inactive: dict[int, Array], draw: Draw
) -> dict[int, Array]:
    """Gives the units that it changed. It leaves a layer alone if every way would hurt the fit."""
    units_in_all = sum(matrix.shape[1] for matrix in network.matrices)
    rows = train[: min(2 * _FITTED_ROWS, _MOST_VALUES // units_in_all)]
    loss, accuracy = _fit(network, head, rows)
    revived = {}

    def holds() -> bool:
        new_loss, new_accuracy = _fit(network, head, rows)
        return new_loss <= 1.1 * loss + 0.01 and new_accuracy >= accuracy - 0.01

    for index, units in inactive.items():
        if network.norms[index].is_on or network.residuals:  # which least squares does not cover
            kept = network.copy()
            _replace_units(network, train, {index: units}, draw, outgoing=False)
            if holds():
                revived[index] = units
            else:
                for name, values in kept.params.items():
                    network.params[name][...] = values
            continue
        matrix, above = network.matrices[index : index + 2]
        kept_matrix, kept_above = matrix.copy(), above.copy()
        before = trace(network, rows.x[:_FITTED_ROWS]).sites
        x = _with_ones(before[index - 1].y) if index else rows.x[:_FITTED_ROWS].T
        wanted = above.T @ _with_ones(before[index].y)
        for incoming in _ways_to_wake(x, kept_matrix[:, units], draw(index)[:, units]):
            matrix[:, units], above[units] = incoming, 0
            y = _with_ones(trace(network, rows.x[:_FITTED_ROWS]).sites[index].y)
            above += _least_squares(y, wanted - above.T @ y)
            if holds():
                revived[index] = units
                break
            matrix[...], above[...] = kept_matrix, kept_above
    return revived


def _with_ones(y: Array) -> Array:
    return np.vstack([y, np.ones(y.shape[1])])


def _ways_to_wake(x: Array, old: Array, fresh: Array) -> Iterator[Array]:
    """Incoming weights and biases, from those that add most to those that lose least."""
    yield _firing_on(0.5, x, fresh)
    yield _firing_on(0.5, x, old)
    # Turned round, a unit that was a straight line on the data is still nearly that line.
    for bent in _BENT_SHARES:
        yield _firing_on(1 - bent, x, -old)
    # Nudged just over the edge, a smooth unit keeps its curve.
    for share in _BENT_SHARES[:-1]:
        yield _firing_on(share, x, old, rescale=False)


def _firing_on(share: float, x: Array, weights: Array, rescale: bool = True) -> Array:
    """The weights, with biases that make z > 0 on that share of rows, and z of unit spread."""
    moved = weights.astype(np.float64)
    z = moved.T @ x
    moved[-1] -= np.quantile(z, 1 - share, axis=1)
    spread = z.std(1)
    return moved / np.where(spread > 1e-6, spread, 1) if rescale else moved


def _least_squares(y: Array, missing: Array) -> Array:
    """The smallest W for which Wᵀy comes nearest to `missing`."""
    size = np.maximum(np.abs(y).max(1, keepdims=True), 1e-3)
    features = y / size
    gram = features @ features.T + _RIDGE * y.shape[1] * np.eye(len(y))
    weights: Array = np.linalg.solve(gram, features @ missing.T) / size
    return weights


def _fit(network: Network, head: Head, rows: Rows) -> tuple[float, float]:
    """The loss, and the accuracy. With one output that is not a class, only the loss counts."""
    logits, targets = trace(network, rows.x).logits.astype(np.float64), rows.targets.T
    right = predicted_classes(logits) == predicted_classes(targets)
    return float(head.losses(logits, targets).mean()), float(right.mean()) if head.classifies else 0
