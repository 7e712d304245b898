"""Weights as safetensors, with the keys of the matching `torch.nn.Sequential`.

The file's metadata holds a card: all else that is needed to go from a raw row to a prediction.
"""

import hashlib
import json

import msgspec
import numpy as np
from safetensors.numpy import save

from acttui.data import prepared_file
from acttui.data.cells import MISSING_NUMBER, TOTALS, missing_values
from acttui.data.preprocessing import Preprocessing
from acttui.errors import InputError, about
from acttui.net.layers.base import Named
from acttui.net.layers.linear import Linear
from acttui.net.layers.norms import NORMS, Norm
from acttui.net.network import Network
from acttui.scenario.scenario import Scenario
from acttui.scenario.shape import Modules
from acttui.scenario.weights_file import CARD_FORMAT, CARD_KEY, Shape, read_weights
from acttui.text import counted, listing, quoted


def named_tensors(network: Network) -> Named:
    """Views of the parameters, in PyTorch's order and shapes."""
    return {
        f"{place}.{name}": tensor
        for place, layer in enumerate(network.modules)
        for name, tensor in layer.torch_tensors(network.params).items()
    }


def _as_stored(network: Network) -> Named:
    return {
        key: np.array(
            tensor, np.int64 if key.endswith("num_batches_tracked") else None, order="C", copy=None
        )
        for key, tensor in named_tensors(network).items()
    }


def weights_sha256(network: Network) -> str:
    digest = hashlib.sha256()
    for tensor in _as_stored(network).values():
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def weights_bytes(network: Network, fitted: Preprocessing) -> bytes:
    names = tuple(layer.function.name for layer in network.activations)
    alphas = tuple(layer.alpha_in_use(network.params) for layer in network.activations)
    kinds = {kind: name for name, kind in NORMS.items()}
    shape = Shape(
        network.sizes,
        names,
        alphas,
        tuple(
            it.function.learns_alpha and it.function.name != "prelu" for it in network.activations
        ),
        tuple(kinds[type(norm)] for norm in network.norms),
        tuple(it.number in network.residuals for it in network.activations),
        network.output,
    )
    card = {
        "format": CARD_FORMAT,
        **msgspec.to_builtins(shape),
        **msgspec.to_builtins(fitted),
        # For the exported script, which has no rules of its own.
        "missing_numbers": sorted(MISSING_NUMBER | set(fitted.missing_words)),
        "missing_values": missing_values(fitted.missing_words),
        "totals": sorted(TOTALS),
    }
    # One key only: the library orders several at random, and equal weights should be equal files.
    return save(_as_stored(network), {CARD_KEY: json.dumps(card)})


def is_acttui_weights(start: bytes) -> bool:
    return start[8:].startswith(b'{"__metadata__":{') and f'"{CARD_KEY}":'.encode() in start[:60]


def put_starting_weights(scenario: Scenario, start: Named | None, network: Network) -> Named | None:
    """Copy in `start`, or else the scenario's weights file. Gives those, if there were any."""
    path = scenario.settings.weights
    file = read_weights(path) if path and not start else None
    start = file.tensors if file else start
    with about(f"weights: {path}" if path else None):
        if start is not None:
            put_weights(start, network)
        if file and not file.preprocessing and not _says_how_to_scale(scenario):
            raise InputError(
                "the file does not say how its inputs were scaled; "
                "set standardize=false for the raw values, or standardize=true to scale them"
            )
    return start


def _says_how_to_scale(scenario: Scenario) -> bool:
    settings = scenario.settings
    is_prepared = settings.source.endswith(prepared_file.SUFFIX)
    is_old_recording = bool(scenario.recorded and scenario.recorded.is_from_0_1)
    return settings.standardize is not None or settings.refit or is_prepared or is_old_recording


def _under_our_keys(stored: Named, network: Network) -> Named:
    """Kind by kind and in order, where the network has as many of that kind as the file."""
    theirs = Modules.of(stored)
    renamed: Named = {}
    places = {layer: place for place, layer in enumerate(network.modules)}
    norms: list[Norm] = [it for it in network.norms if it.is_on]
    learning = [it for it in network.activations if it.function.learns_alpha]
    for what, modules, layers in (
        ("linear layer", theirs.linears, network.linears),
        ("norm", theirs.norms, norms),
        ("learned α", theirs.alphas, learning),
    ):
        if modules and len(modules) != len(layers):
            names = listing([quoted(it.name) for it in modules], 3)
            raise InputError(
                f"it has {counted(len(modules), what)} ({names}), and the network "
                f"{len(layers)}; make `hidden`, `norm` and `activation` match the file"
            )
        for module, layer in zip(modules, layers, strict=False):
            renamed |= {f"{places[layer]}.{part}": it for part, it in module.tensors.items()}
    return renamed


def put_weights(stored: Named, network: Network) -> None:
    """A PReLU that has no α among them keeps its own, and so does a norm."""
    wanted = named_tensors(network)
    if stored.keys() != wanted.keys():
        stored = _under_our_keys(stored, network)
    if extra := sorted(stored.keys() - wanted.keys()):
        raise InputError(
            f"the network has no place for {listing([quoted(key) for key in extra])}; "
            "make `hidden`, `norm` and `activation` match the file"
        )
    stack = network.matrices[0].ndim - 2
    for key, tensor in wanted.items():
        if key not in stored:
            if not isinstance(network.modules[int(key.partition(".")[0])], Linear):
                continue
            raise InputError(f"{key} is missing; make `hidden` match the file")
        if stored[key].shape != tensor.shape[stack:]:
            raise InputError(
                f"{key} has shape {stored[key].shape}, and the network needs "
                f"{tensor.shape[stack:]}; make `hidden` and the data match the file"
            )
        with np.errstate(over="ignore", invalid="ignore"):
            tensor[...] = stored[key]
        if not np.isfinite(tensor).all():
            raise InputError(f"{key} holds values that are not finite in {tensor.dtype}")
