"""Messages as MessagePack. Reading one builds only the types named here, and runs no code."""

from collections.abc import Iterator
from functools import cache, reduce
from operator import or_
from typing import Any, Protocol, get_args

import numpy as np
from msgspec import Raw, msgpack

from acttui.protocol.commands import Command
from acttui.protocol.messages import Report, Request
from acttui.protocol.probes import Probe


class Connection(Protocol):
    """One end of a pipe or socket, as `multiprocessing.connection` has them."""

    def send_bytes(self, buf: bytes) -> None: ...
    def recv_bytes(self) -> bytes: ...
    def poll(self, timeout: float) -> bool: ...
    def close(self) -> None: ...


def _from_numpy(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(f"cannot send {type(value)}")


def _to_numpy(kind: type, value: Any) -> object:
    dtype, shape, contents = value
    return np.frombuffer(contents, dtype).reshape(shape)


def _kinds_of(base: type) -> Iterator[type]:
    kinds: list[type] = base.__subclasses__()
    for kind in kinds:
        yield kind
        yield from _kinds_of(kind)


@cache
def _decoder(*bases: type) -> msgpack.Decoder[Any]:
    kinds = [kind for base in bases for kind in _kinds_of(base)]
    return msgpack.Decoder(reduce(or_, kinds), dec_hook=_to_numpy)


@cache
def _answer_decoder(probe: Any) -> msgpack.Decoder[Any]:
    (answer,) = get_args(probe.__orig_bases__[0])
    return msgpack.Decoder(answer, dec_hook=_to_numpy)


encode = msgpack.Encoder(enc_hook=_from_numpy).encode


def packed(value: object) -> Raw:
    """For a probe or its answer, whose type the message round it does not know."""
    return Raw(encode(value))


def decode[T](contents: bytes, kind: type[T]) -> T:
    return msgpack.decode(contents, type=kind, dec_hook=_to_numpy)


def read_request(contents: bytes) -> Request | Command:
    request: Request | Command = _decoder(Request, Command).decode(contents)
    return request


def read_report(contents: bytes) -> Report:
    report: Report = _decoder(Report).decode(contents)
    return report


def read_probe(raw: Raw) -> Probe[Any]:
    probe: Probe[Any] = _decoder(Probe).decode(raw)
    return probe


def read_answers(answers: list[tuple[Raw, Raw]]) -> dict[Probe[Any], Any]:
    probes = [(read_probe(probe), answer) for probe, answer in answers]
    return {probe: _answer_decoder(type(probe)).decode(answer) for probe, answer in probes}
