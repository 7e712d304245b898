"""Reads a weights file: its tensors, and the card that acttui writes into its metadata."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError, deserialize

from acttui.arrays import Array
from acttui.data.preprocessing import Preprocessing
from acttui.errors import InputError, about
from acttui.files import read_bytes
from acttui.net.layers.base import Named
from acttui.scenario.in_force import as_one_setting
from acttui.text import quoted

CARD_KEY, CARD_FORMAT = "acttui", 2
_MAX_BYTES = 600_000_000
_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8", "I64": "<i8"}


@dataclass(frozen=True)
class Shape:
    """The network that some weights belong to."""

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    alphas: tuple[float | None, ...]
    learns_alphas: tuple[bool, ...] = ()
    norms: tuple[str, ...] = ()
    residuals: tuple[bool, ...] = ()
    output: str = "linear"

    @property
    def settings(self) -> dict[str, Any]:
        each = {
            "activation": self.activations,
            "alpha": self.alphas,
            "learn_alpha": self.learns_alphas,
            "norm": self.norms,
            "residual": self.residuals,
        }
        given = {name: one for name, it in each.items() if (one := as_one_setting(it)) is not None}
        return given | {"hidden": self.sizes[1:-1], "output": self.output}


@dataclass(frozen=True)
class WeightsFile:
    tensors: Named
    preprocessing: Preprocessing | None = None
    shape: Shape | None = None
    """Both are None for a file from elsewhere."""


def read_weights(path: str | Path) -> WeightsFile:
    with about(f"weights: {path}"):
        contents = read_bytes(Path(path), _MAX_BYTES)
        try:
            stored = deserialize(contents)  # type: ignore[no-untyped-call]
        except SafetensorError as error:
            if contents.startswith((b"PK", b"\x80")):
                raise InputError(
                    "this is a pickle, such as torch.save writes, and opening one can run code; "
                    "save the state_dict with safetensors.torch.save_file"
                ) from None
            raise InputError(f"not a safetensors file ({error})") from None
        tensors = {key: _as_array(key, tensor) for key, tensor in stored}
        header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
        card = (header.get("__metadata__") or {}).get(CARD_KEY)
        return WeightsFile(tensors, *_read_card(card)) if card else WeightsFile(tensors)


def _as_array(key: str, tensor: dict[str, Any]) -> Array:
    if tensor["dtype"] == "BF16":  # the upper half of a float32
        halves = np.frombuffer(tensor["data"], "<u2").astype("<u4")
        whole: Array = (halves << 16).view("<f4").reshape(tensor["shape"])
        return whole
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
