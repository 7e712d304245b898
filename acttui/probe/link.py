"""Packets on a Unix socket: a JSON header, then float64 losses, then float32 samples."""

import json
import os
import select
import socket
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOCKET_VARIABLE, LAST_STEP_VARIABLE, CLOSELY_VARIABLE = (
    "ACTTUI_SOCKET",
    "ACTTUI_LAST_STEP",
    "ACTTUI_CLOSELY",
)
_SIZES = struct.Struct("<III")
_BUFFER_BYTES = 4_000_000
_NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)  # a program may have asked to die of SIGPIPE

Packet = tuple[dict[str, Any], bytes, bytes]


class LinkClosedError(Exception):
    pass


class Link:
    """Never waits longer than it is told to, so a stalled reader cannot stall the training."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._end, self._outbox, self._inbox = end, bytearray(), bytearray()

    @staticmethod
    def to(path: str) -> "Link":
        end = socket.socket(socket.AF_UNIX)
        try:
            # Once its maker has gone, anyone could make a folder of that name.
            if Path(path).parent.stat().st_uid != os.getuid():
                raise PermissionError(path)
            end.settimeout(5)
            end.connect(path)
        except OSError:
            end.close()
            raise LinkClosedError from None
        return Link(end)

    @property
    def backlog(self) -> int:
        return len(self._outbox)

    def _wait(self, event: int, seconds: float) -> bool:
        poll = select.poll()  # `select` fails in a process with over 1,024 open files
        poll.register(self._end, event)
        return bool(poll.poll(max(seconds, 0) * 1000))

    def send(self, header: dict[str, Any], losses: bytes = b"", samples: bytes = b"") -> None:
        text = json.dumps(header).encode()
        for part in (_SIZES.pack(len(text), len(losses), len(samples)), text, losses, samples):
            self._outbox += part
        self.flush(0)

    def flush(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while self._outbox:
            try:
                del self._outbox[: self._end.send(self._outbox, _NO_SIGNAL)]
            except BlockingIOError:
                if not self._wait(select.POLLOUT, deadline - time.monotonic()):
                    return
            except OSError:
                raise LinkClosedError from None

    def receive(self, patience: float) -> Iterator[Packet]:
        if not self._wait(select.POLLIN, patience):
            return
        try:
            arrived = self._end.recv(1 << 18)
        except OSError:
            arrived = b""
        if not arrived:
            raise LinkClosedError
        self._inbox += arrived
        while len(self._inbox) >= _SIZES.size:
            start, parts = _SIZES.size, []
            sizes = _SIZES.unpack_from(self._inbox)
            if len(self._inbox) < start + sum(sizes):
                return
            for size in sizes:
                parts.append(bytes(self._inbox[start : start + size]))
                start += size
            del self._inbox[:start]
            yield json.loads(parts[0]), parts[1], parts[2]

    def close(self) -> None:
        self._end.close()
