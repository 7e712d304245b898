"""Gathers a frame's numbers where they are, and copies them from each device once."""

import ctypes
import time

import torch
from torch import Tensor

Span = tuple[int, int]
"""Where some numbers start in the parcel, and how many there are."""


class Parcel:
    def __init__(self) -> None:
        self._runs: list[list[Tensor]] = []
        self._size = 0
        self.seconds_waited = 0.0
        """For a device to finish the program's own work, which is no cost of looking."""

    def add(self, values: Tensor) -> Span:
        if not self._runs or self._runs[-1][0].device != values.device:
            self._runs.append([])
        if values.dtype != torch.float32:
            values = values.float()
        self._runs[-1].append(values if values.dim() == 1 else values.reshape(-1))
        start, self._size = self._size, self._size + values.numel()
        return start, self._size - start

    def to_bytes(self) -> bytes:
        sizes = [sum(map(Tensor.numel, run)) for run in self._runs]
        pieces: dict[int, Tensor] = {}
        for device in {run[0].device for run in self._runs}:
            places = [at for at, run in enumerate(self._runs) if run[0].device == device]
            joined = torch.cat([values for at in places for values in self._runs[at]])
            if device.type != "cpu":
                started = time.perf_counter()
                joined = joined.cpu()
                self.seconds_waited += time.perf_counter() - started
            pieces.update(
                zip(places, torch.split(joined, [sizes[at] for at in places]), strict=True)
            )
        # The program's environment may have no NumPy.
        return b"".join(
            ctypes.string_at(pieces[at].data_ptr(), 4 * size) for at, size in enumerate(sizes)
        )
