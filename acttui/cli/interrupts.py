"""ctrl+c, SIGTERM, SIGHUP and a closed pipe all stop a command the same way, keeping its work."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

PIPE_CLOSED = 13  # SIGPIPE, which Python turns into an error


class _State:
    signal_number = 0
    holding_off = False


def interrupted() -> bool:
    return _State.signal_number != 0


def interrupt(number: int) -> None:
    _State.signal_number = _State.signal_number or number


def _on_signal(number: int, _: object) -> None:
    insists = number == signal.SIGINT == _State.signal_number
    interrupt(number)
    if insists or not _State.holding_off:
        raise KeyboardInterrupt


@contextmanager
def handling_signals() -> Iterator[None]:
    """Round a whole command. If it is interrupted, the exit status says by what."""
    numbers = [getattr(signal, it) for it in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, it)]
    # One that is ignored, as under nohup, stays so.
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, _on_signal) for number in heeded}
    _State.signal_number = 0
    try:
        yield
    except SystemExit, KeyboardInterrupt:
        if interrupted():
            raise SystemExit(128 + _State.signal_number) from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def finishing_up() -> Iterator[None]:
    """Inside, work asks `interrupted` and stops where it can. A second ctrl+c does not wait."""
    before, _State.holding_off = _State.holding_off, True
    try:
        yield
    finally:
        _State.holding_off = before
