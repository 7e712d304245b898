"""Array conventions that the maths shares.

A batch is (..., units, rows): one column for each example. The leading axes, if there are any,
hold independent networks that train side by side.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Matmul = Callable[[Array, Array, Array], Array]

CACHE_LINE = 64

# On small arrays NumPy spends longer converting a Python number than doing the arithmetic.
ZERO = np.array(0, np.float32)
ONE = np.array(1, np.float32)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, where elementwise maths is about a fifth quicker."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, offset=-raw.ctypes.data % CACHE_LINE)


def matmul_for(batch: Array) -> Matmul:
    """matmul(a, b, out). `dot` gives the same bits in half the time, but cannot do stacks."""
    return np.ndarray.dot if batch.ndim == 2 else np.matmul
