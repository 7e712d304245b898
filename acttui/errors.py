"""The one error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from acttui.text import listing, quoted


class InputError(Exception):
    """Bad input. The message names the file, the field and the fix."""


@contextmanager
def about(place: object) -> Iterator[None]:
    """Name the file or field, unless it is None, in any input or file error raised inside."""
    prefix = "" if place is None else f"{place}: "
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None
    except OSError as error:
        raise InputError(f"{prefix}{error.strerror or error}") from None


def unknown(what: str, name: str, known: Iterable[str], meant: str | None = None) -> InputError:
    """Refuse a name, offering the nearest known one."""
    names = list(known)
    nearest = [meant] if meant else get_close_matches(name[:100].lower(), names, n=1, cutoff=0.55)
    fix = f"did you mean {quoted(nearest[0])}?" if nearest else f"choose from {listing(names, 20)}"
    return InputError(f"unknown {what} {quoted(name)}; {fix}")
