"""Weights as safetensors, with the keys of the matching `torch.nn.Sequential`."""

import hashlib
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, deserialize
from safetensors.numpy import save

from acttui.arrays import Array
from acttui.errors import InputError, about
from acttui.files import read_bytes
from acttui.net.network import Parameters
from acttui.scenario.setup import Setup
from acttui.text import listing, quoted

_MAX_BYTES = 600_000_000
_TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


def named_tensors(params: Parameters, setup: Setup) -> dict[str, Array]:
    """Views of the parameters, in PyTorch's order and shapes."""
    tensors = {}
    for index, (matrix, layer) in enumerate(zip(params.matrices, setup.layers, strict=True)):
        tensors[f"{2 * index}.weight"] = matrix[..., :-1, :].mT
        tensors[f"{2 * index}.bias"] = matrix[..., -1, :]
        if layer.learns_alpha:
            tensors[f"{2 * index + 1}.weight"] = params.alphas[index].reshape(*matrix.shape[:-2], 1)
    return tensors


def weights_sha256(params: Parameters, setup: Setup) -> str:
    digest = hashlib.sha256()
    for tensor in named_tensors(params, setup).values():
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def weights_bytes(params: Parameters, setup: Setup, metadata: dict[str, str]) -> bytes:
    tensors = named_tensors(params, setup)
    return save({key: np.ascontiguousarray(value) for key, value in tensors.items()}, metadata)


def load_weights(path: Path, params: Parameters, setup: Setup) -> None:
    """Copy a file's weights into `params`. A PReLU that has no α in the file keeps its own."""
    with about(f"weights: {path}"):
        try:
            stored = dict(deserialize(read_bytes(path, _MAX_BYTES)))  # type: ignore[no-untyped-call]
        except SafetensorError as error:
            raise InputError(f"not a safetensors file ({error})") from None
        wanted = named_tensors(params, setup)
        if extra := sorted(stored.keys() - wanted.keys()):
            raise InputError(
                f"the network has no place for {listing([quoted(key) for key in extra])}; "
                "make `hidden` and `activation` match the file"
            )
        stack = params.matrices[0].ndim - 2
        for key, tensor in wanted.items():
            if key not in stored:
                if int(key.partition(".")[0]) % 2:
                    continue
                raise InputError(f"{key} is missing; make `hidden` match the file")
            shape, dtype = tuple(stored[key]["shape"]), stored[key]["dtype"]
            if shape != tensor.shape[stack:]:
                raise InputError(
                    f"{key} has shape {shape}, and the network needs {tensor.shape[stack:]}; "
                    "make `hidden` and the data match the file"
                )
            if dtype not in _TYPES:
                raise InputError(f"{key} is {dtype}; save it as float32 or float64")
            with np.errstate(over="ignore"):
                tensor[...] = np.frombuffer(stored[key]["data"], _TYPES[dtype]).reshape(shape)
            if not np.isfinite(tensor).all():
                raise InputError(f"{key} holds values that are not finite in {tensor.dtype}")
