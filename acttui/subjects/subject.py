"""The thing being watched. The dashboard can show whatever provides this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from acttui.protocol.commands import Command
from acttui.protocol.frame import Frame, State
from acttui.protocol.messages import Closed, LessonOver, Opened, Question
from acttui.protocol.probes import Probe
from acttui.protocol.run_info import RunInfo


@dataclass(frozen=True)
class Pulse:
    """Cheap to take. A frame is worth sending only when this has changed."""

    state: State
    place: object
    """Anything that differs whenever a frame would, such as the step."""
    flat_out: bool = False
    """Would time spent on measuring be taken from training?"""


@dataclass(frozen=True)
class Ask:
    question: Question
    if_yes: Callable[[], Reply]


Reply = str | Ask | LessonOver | None
"""Text is shown as a notice. To refuse a command, raise `InputError`."""
Commands = Mapping[type[Command], Callable[[Any], Reply]]


class Subject(ABC):
    info: RunInfo
    """Replace it to say that another run has begun."""
    commands: Commands
    """What carries out each kind of command. Those that are left out get no key."""
    probes: Mapping[type[Probe[Any]], Callable[[Any], object]]
    """What answers each kind of probe, as of the last `read`. Those left out get no panel."""
    patience = 0.3
    """For how many seconds a seek may go on once the user has quit."""

    @abstractmethod
    def pulse(self) -> Pulse: ...

    @abstractmethod
    def work(self) -> float:
        """Do a few milliseconds' work, if there is any. Gives the seconds until there is more."""

    @abstractmethod
    def read(self) -> Frame:
        """Measure, record the history and diagnose."""

    def close(self) -> None:  # noqa: B027
        """Called however the server ends."""

    def last_word(self) -> Closed:
        return Closed()

    def opened(self, run: int) -> Opened:
        offers = frozenset(kind.__name__ for kind in (*self.commands, *self.probes))
        return Opened(run, self.info, offers)
