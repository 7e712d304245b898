"""How large a network may be, and how many threads it may use."""

from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise

from threadpoolctl import ThreadpoolController

from acttui.data.dataset import Dataset
from acttui.errors import InputError
from acttui.scenario.settings import Settings

MAX_PARAMETERS = 64_000_000
MAX_BATCH_VALUES = 100_000_000


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def blas_threads(count: int) -> AbstractContextManager[object]:
    """More threads gain nothing on small networks, and lose much on a busy machine."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=count, user_api="blas")
    return limit


def layer_sizes(settings: Settings, data: Dataset) -> tuple[int, ...]:
    return (data.summary.features, *settings.hidden, data.outputs)


def count_parameters(sizes: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def check_size(sizes: tuple[int, ...], batch_size: int, rows: int) -> None:
    if (count := count_parameters(sizes)) > MAX_PARAMETERS:
        raise InputError(
            f"the network is too large: {count:,} parameters, and the memory limit is "
            f"{MAX_PARAMETERS:,}; make `hidden` smaller"
        )
    if min(batch_size or rows, rows) > (most := MAX_BATCH_VALUES // sum(sizes[1:])):
        raise InputError(f"the batch is too large for memory; set `batch_size` from 1 to {most:,}")
