"""What passes between the dashboard and the server, besides commands."""

from msgspec import Raw, Struct

from acttui.protocol.frame import Frame
from acttui.protocol.run_info import RunInfo


class Request(Struct, frozen=True, tag=True):
    """To the server itself."""


class Look(Request, frozen=True):
    """Send a frame with these probes answered: at once, or else when there is something new."""

    run: int
    """The `Opened.run` that they were made for."""
    probes: list[Raw]
    at_once: bool = False


class Confirm(Request, frozen=True):
    """Yes, to the last `Question`."""


class Quit(Request, frozen=True):
    pass


class Report(Struct, frozen=True, tag=True):
    """To the dashboard."""


class Loading(Report, frozen=True):
    doing: str
    share: float


class Opened(Report, frozen=True):
    run: int
    info: RunInfo
    offers: frozenset[str]
    """The names of the commands that the subject takes, and of the probes that it answers."""

    def can(self, kind: type) -> bool:
        return kind.__name__ in self.offers

    def has_control(self, name: str) -> bool:
        return any(control.name == name for control in self.info.controls)


class Update(Report, frozen=True):
    frame: Frame
    answers: list[tuple[Raw, Raw]]
    """Each probe, and what it saw."""
    carried_out: int
    """How many commands have been."""


class Notice(Report, frozen=True):
    text: str
    is_error: bool = False


class Question(Report, frozen=True):
    heading: str
    text: str
    hint: str


class LessonOver(Report, frozen=True):
    next_lesson: int


class Closed(Report, frozen=True):
    """The last word, to print once the terminal has been given back."""

    lines: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    status: int = 0
    """For the command to exit with."""
