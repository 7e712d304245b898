"""The data sets that need no file of the user's."""

from dataclasses import dataclass
from pathlib import Path

from acttui.data.generated import GENERATED


@dataclass(frozen=True)
class Shipped:
    file: str
    summary: str
    target: str | None = None

    @property
    def path(self) -> Path:
        return Path(__file__).with_name("shipped") / self.file


SHIPPED = {
    "digits": Shipped("digits.npz", "1,797 handwritten 8×8 digits (Alpaydin and Kaynak, UCI)"),
    "penguins": Shipped(
        "penguins.csv", "a table of 344 penguins (Gorman, Horst and Hill)", target="species"
    ),
}
BUILT_IN = {name: it.summary for name, it in (GENERATED | SHIPPED).items()}
