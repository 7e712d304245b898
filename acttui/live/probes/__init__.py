"""Things that a view can ask to see. Only those that are on screen are computed.

A probe is a small frozen request. The worker calls its `take`, and the answer rides in the frame.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from acttui.scenario.result import Result

if TYPE_CHECKING:
    from acttui.live.watcher import Scene

T = TypeVar("T")


class Probe(ABC, Generic[T]):
    @abstractmethod
    def take(self, scene: "Scene") -> T: ...


@dataclass(frozen=True)
class Standing(Probe[Result]):
    """The result, if the run ended here."""

    def take(self, scene: "Scene") -> Result:
        return scene.result()
