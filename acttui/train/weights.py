"""Weights as safetensors, with the keys of the matching `torch.nn.Sequential`.

The file's metadata holds a card: all else that is needed to go from a raw row to a prediction.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError, deserialize
from safetensors.numpy import save

from acttui.arrays import Array
from acttui.data import prepared_file
from acttui.data.cells import MISSING_NUMBER, TOTALS, missing_values
from acttui.data.preprocessing import Preprocessing
from acttui.errors import InputError, about
from acttui.files import read_bytes
from acttui.net.layers.base import Named
from acttui.net.layers.linear import Linear
from acttui.net.network import Network
from acttui.scenario.scenario import Scenario
from acttui.text import listing, quoted

CARD_KEY, CARD_FORMAT = "acttui", 2
_MAX_BYTES = 600_000_000
_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


@dataclass(frozen=True)
class Shape:
    """The network that some weights belong to."""

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    alphas: tuple[float | None, ...]


@dataclass(frozen=True)
class WeightsFile:
    tensors: Named
    preprocessing: Preprocessing | None = None
    shape: Shape | None = None
    """Both are None for a file from elsewhere."""


def named_tensors(network: Network) -> Named:
    """Views of the parameters, in PyTorch's order and shapes."""
    return {
        f"{place}.{name}": tensor
        for place, layer in enumerate(network.layers)
        for name, tensor in layer.torch_tensors(network.params).items()
    }


def weights_sha256(network: Network) -> str:
    digest = hashlib.sha256()
    for tensor in named_tensors(network).values():
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def weights_bytes(network: Network, fitted: Preprocessing) -> bytes:
    names = tuple(layer.function.name for layer in network.activations)
    alphas = tuple(layer.alpha_in_use(network.params) for layer in network.activations)
    shape, tensors = Shape(network.sizes, names, alphas), named_tensors(network)
    card = {
        "format": CARD_FORMAT,
        **msgspec.to_builtins(shape),
        **msgspec.to_builtins(fitted),
        # For the exported script, which has no rules of its own.
        "missing_numbers": sorted(MISSING_NUMBER | set(fitted.missing_words)),
        "missing_values": missing_values(fitted.missing_words),
        "totals": sorted(TOTALS),
    }
    contiguous = {key: np.ascontiguousarray(value) for key, value in tensors.items()}
    # One key only: the library orders several at random, and equal weights should be equal files.
    return save(contiguous, {CARD_KEY: json.dumps(card)})


def is_acttui_weights(start: bytes) -> bool:
    return start[8:].startswith(b'{"__metadata__":{') and f'"{CARD_KEY}":'.encode() in start[:60]


def read_weights(path: str | Path) -> WeightsFile:
    with about(f"weights: {path}"):
        contents = read_bytes(Path(path), _MAX_BYTES)
        try:
            stored = deserialize(contents)  # type: ignore[no-untyped-call]
        except SafetensorError as error:
            raise InputError(f"not a safetensors file ({error})") from None
        tensors = {key: _as_array(key, tensor) for key, tensor in stored}
        header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
        card = (header.get("__metadata__") or {}).get(CARD_KEY)
        return WeightsFile(tensors, *_read_card(card)) if card else WeightsFile(tensors)


def _as_array(key: str, tensor: dict[str, Any]) -> Array:
    if tensor["dtype"] not in _TYPES:
        raise InputError(f"{quoted(key)} is {tensor['dtype']}; save it as float32 or float64")
    return np.frombuffer(tensor["data"], _TYPES[tensor["dtype"]]).reshape(tensor["shape"])


class _Version(msgspec.Struct):
    format: int


def _read_card(card: str) -> tuple[Preprocessing, Shape]:
    try:
        if (version := msgspec.json.decode(card, type=_Version).format) > CARD_FORMAT:
            raise InputError(f"format {version} needs a newer acttui")
        fitted = msgspec.json.decode(card, type=Preprocessing)
        return fitted.checked(), msgspec.json.decode(card, type=Shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"the preprocessing in it is damaged ({error})") from None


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


def put_weights(stored: Named, network: Network) -> None:
    """A PReLU that has no α among them keeps its own."""
    wanted = named_tensors(network)
    if extra := sorted(stored.keys() - wanted.keys()):
        raise InputError(
            f"the network has no place for {listing([quoted(key) for key in extra])}; "
            "make `hidden` and `activation` match the file"
        )
    stack = network.matrices[0].ndim - 2
    for key, tensor in wanted.items():
        if key not in stored:
            if not isinstance(network.layers[int(key.partition(".")[0])], Linear):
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
