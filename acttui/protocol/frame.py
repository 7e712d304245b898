"""Where a subject stands at one moment."""

from typing import Any, Literal

from msgspec import Struct, field

from acttui.arrays import Array
from acttui.protocol.findings import Finding
from acttui.protocol.reading import Reading

State = Literal[
    "waiting", "running", "paused", "seeking", "finished", "diverged", "stopped", "failed"
]
GOING_ON: tuple[State, ...] = ("waiting", "running", "paused", "seeking")
Tone = Literal["text", "dim", "primary", "good", "warning"]


class Mark(Struct, frozen=True):
    """A change, as it shows on a curve."""

    step: int
    label: str
    """Empty if it is only a note."""
    note: str = ""


class Future(Struct, frozen=True):
    """One side of a what-if."""

    label: str
    reading: Reading
    diverged: bool


class Race(Struct, frozen=True):
    futures: tuple[Future, ...]
    chosen: int
    parted_at: int


class Attempt(Struct, frozen=True):
    """One cure in a race of them."""

    label: str
    steps: int
    score: float
    outcome: str
    """racing, works, or why it dropped out."""
    curve: Array
    """(2, points): steps since it set out, and its batch loss over that of guessing."""


class Repair(Struct, frozen=True):
    attempts: tuple[Attempt, ...]
    chosen: int
    judged_on: str
    spent: int
    budget: int
    """In steps."""
    verdict: str
    """Empty until the race is over."""


class Card(Struct, frozen=True):
    """What of a lesson's page is true of this frame."""

    title: str
    page: int
    pages: int
    paragraphs: tuple[tuple[str, Tone], ...]
    choices: tuple[str, ...]
    chosen: int | None
    is_asking: bool
    hides_findings: str
    """Why, if it does."""
    hint: str
    turn: int
    """Changes whenever a page is turned, which opens its view and chooses its layer."""
    view: str
    layer: int | None
    zoom: str | None
    follow: str | None


class Best(Struct, frozen=True):
    """The lowest validation loss on a branch, which may be ahead of the step on screen."""

    step: int
    counts_the_end: bool
    """If not, it is only the best of the checks, and the branch's last step may be better."""
    is_the_end: bool


class Frame(Struct, frozen=True):
    step: int
    end: int
    """The furthest step that this branch has reached."""
    state: State
    reading: Reading
    findings: tuple[Finding, ...] = ()
    checking: bool = False
    """A sample of the rows suggests a fault, and all of them are being measured."""
    values: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """Each control's value: one, or one for each layer and then for any parts beyond them."""
    marks: tuple[Mark, ...] = ()
    """The branch's changes up to its end, which may be ahead of this step."""
    made: int = 0
    """How many of those have been made."""
    branch: int = 0
    speed: float | None = None
    rate: float | None = None
    """Steps a second: those asked for, and those measured."""
    race: Race | None = None
    repair: Repair | None = None
    card: Card | None = None
    lessons_done: dict[str, str] = field(default_factory=dict)
    epoch: float | None = None
    best: Best | None = None
    warning: str = ""
    is_still: bool = False
    """It stays on screen while the subject runs on."""
    remark: str = ""
    """What to say where there is no finding, if not that nothing looks wrong."""
    unseen: tuple[str, ...] = ()
    """Sentences on what the subject cannot show."""

    @property
    def is_a_race(self) -> bool:
        return bool(self.race or self.repair)
