"""`acttui.replay` and `acttui.dashboard`, which also take data that is in memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import parquet

from acttui.arrays import Array
from acttui.errors import InputError
from acttui.protocol.kinds import show_value
from acttui.scenario.file import load_scenario
from acttui.scenario.result import Result
from acttui.scenario.scenario import Scenario
from acttui.train.replay import Replay, scenario_data
from acttui.train.sources import GIVEN_FOLDER

Named = Scenario | str | os.PathLike[str] | None


def _as_array(values: Any) -> Array:
    if hasattr(values, "detach"):  # a tensor
        values = values.detach().cpu()
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def _for_arrow(frame: Any) -> Any:
    if hasattr(frame, "to_arrow"):  # Polars
        return frame.to_arrow()
    if not hasattr(frame, "select_dtypes"):
        return frame
    # A column of pandas may mix numbers and words, or hold objects of any kind.
    plain = frame.select_dtypes(["number", "bool", "datetime", "datetimetz", "timedelta"])
    as_text = frame.astype({name: "string" for name in frame if name not in plain})
    return as_text.astype(dict.fromkeys(frame.select_dtypes("category"), "category"))


def _write(data: Any, folder: Path, settings: dict[str, Any]) -> Path:
    is_a_pair = isinstance(data, tuple | list) and len(data) == 2
    if is_a_pair and not hasattr(data[0], "columns"):
        x, y = map(_as_array, data)
        path = folder / "from-python.npz"
        np.savez(path, x=x, y=y.astype(str) if y.dtype == object else y, allow_pickle=False)
        return path
    frame = data[0] if is_a_pair else data
    if not (hasattr(frame, "columns") or isinstance(frame, dict)):
        raise InputError("`data` must be a DataFrame, a dict of columns, or a pair (x, y)")
    table = pa.table(_for_arrow(frame))
    if is_a_pair:
        settings["target"] = name = str(getattr(data[1], "name", None) or "target")
        table = table.append_column(name, pa.array(np.asarray(data[1]).ravel(), from_pandas=True))
    path = folder / "from-python.parquet"
    parquet.write_table(table, path, compression="none")
    return path


@contextmanager
def _with_data(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Data in memory goes through a file, and so through the same reader as any other."""
    key = "data" if "data" in settings else "source"
    data = settings.pop(key, None)
    if data is None or isinstance(data, str | os.PathLike):
        yield settings | ({} if data is None else {"source": os.fspath(data)})
        return
    with tempfile.TemporaryDirectory(prefix=GIVEN_FOLDER) as folder:
        try:
            path = _write(data, Path(folder), settings)
        except (ValueError, TypeError, NotImplementedError) as error:
            raise InputError(f"data: {error}") from None
        try:
            yield settings | {"source": str(path)}
        except InputError as error:
            raise InputError(str(error).replace(str(path), "data")) from None


def replay(scenario: Named = None, **settings: Any) -> Result:
    """Run a scenario, given loaded or by path or name. Keywords replace its settings.

    `data` may be a DataFrame, a dict of columns, or a pair (x, y).
    """
    with _with_data(settings) as values:
        if scenario is None or isinstance(scenario, Scenario):
            loaded = (scenario or Scenario()).with_settings(values)
        else:
            loaded = load_scenario(scenario, **values)
        return Replay(loaded, scenario_data(loaded)).run()[0]


def dashboard(scenario: str | os.PathLike[str] | None = None, **settings: Any) -> int:
    """As `acttui run`, with `replay`'s keywords. Gives its exit status."""
    with _with_data(settings) as values:
        sets = [f"--set={name}={show_value(value)}" for name, value in values.items()]
        named = ["--", os.fspath(scenario)] if scenario else []
        # In a process of its own, whose worker will not import the caller's script again.
        command = [sys.executable, "-m", "acttui", "run", *sets, *named]
        return subprocess.run(command, check=False).returncode
