"""What the command line tells the training process, before any other message."""

from dataclasses import dataclass, field

from msgspec import msgpack

from acttui.errors import InputError
from acttui.scenario.scenario import Scenario
from acttui.text import quoted


@dataclass(frozen=True)
class Launch:
    what: Scenario | str
    """A scenario to start on, or the id of a saved run to go on with."""
    speed: float | None = None
    """Steps a second; infinity for as fast as it goes; None for a pace that suits the run."""
    paused: bool = False
    files: dict[str, str] = field(default_factory=dict)
    """Exports to write on quitting, by kind."""
    force: bool = False
    as_lesson: bool = False
    hand_in: str = ""

    def to_bytes(self) -> bytes:
        try:
            return msgpack.encode(self)
        except UnicodeEncodeError as error:
            raise InputError(f"the path {quoted(error.object)} is not UTF-8; rename it") from None

    @staticmethod
    def from_bytes(contents: bytes) -> Launch:
        return msgpack.decode(contents, type=Launch)
