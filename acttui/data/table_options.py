"""What a user may say about how a table is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TableOptions:
    target: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    decimal: str = "auto"
    header: bool | None = None
    encoding: str | None = None
    table: str | None = None

    @property
    def missing_words(self) -> frozenset[str]:
        return frozenset(word.strip().lower() for word in self.missing)
