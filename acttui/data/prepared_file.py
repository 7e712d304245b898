"""A data set as the network takes it, split and scaled, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
from safetensors import SafetensorError, safe_open

from acttui.arrays import Array
from acttui.data.dataset import MAX_BYTES, Dataset, Rows
from acttui.data.far_values import FarValues
from acttui.data.preprocessing import Preprocessing
from acttui.errors import InputError
from acttui.writing import save_tensors

SUFFIX = ".safetensors"
_KEY = "acttui.data"


@dataclass(frozen=True)
class _About:
    preprocessing: Preprocessing
    dropped: dict[str, int]
    notes: tuple[str, ...]
    far_values: tuple[FarValues, ...]


def write_prepared(data: Dataset, path: Path) -> None:
    arrays: dict[str, Array] = {}
    for part, rows in data.parts.items():
        arrays |= {f"{part}.x": rows.x, f"{part}.targets": rows.targets}
    if data.points is not None:
        arrays["points"] = data.points.copy("C")
    about = msgspec.json.encode(
        _About(data.preprocessing, data.dropped, data.notes, data.far_values)
    )
    save_tensors(arrays, path, {_KEY: about.decode(), "identity": data.identity})


def read_prepared(path: Path) -> Dataset:
    if path.stat().st_size > 2 * MAX_BYTES:
        raise InputError(f"the file holds more than the limit of {2 * MAX_BYTES // 10**6:,} MB")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if _KEY not in metadata:
                raise InputError("this holds no data set; give weights as `weights`")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        about = msgspec.json.decode(metadata[_KEY], type=_About)
        train, validation, test = (
            Rows(arrays[f"{it}.x"], arrays[f"{it}.targets"])
            for it in ("train", "validation", "test")
        )
    except (SafetensorError, msgspec.DecodeError, KeyError, TypeError) as error:
        raise InputError(f"the file is damaged ({error})") from None
    fitted = about.preprocessing.checked()
    points = arrays.get("points")
    data = Dataset(
        fitted, train, validation, test, points, about.dropped, about.notes, about.far_values
    )
    if not _has_its_shapes(data) or data.identity != metadata.get("identity"):
        raise InputError("the file is damaged (wrong checksum)")
    return data


def _has_its_shapes(data: Dataset) -> bool:
    fitted, parts = data.preprocessing, data.parts.values()
    return (
        all(rows.x.shape[1:] == (len(fitted.mean) + 1,) for rows in parts)
        and all(rows.targets.shape == (len(rows), fitted.outputs) for rows in parts)
        and len(data.train) > 0
        and all(0 <= row < sum(map(len, parts)) for far in data.far_values for row in far.rows)
        and (data.points is None or data.points.shape == (len(data.train), fitted.raw_width))
    )
