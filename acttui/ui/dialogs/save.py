"""The `w` form: what to write, and where."""

import os
from pathlib import Path

from acttui.errors import InputError
from acttui.guard import ExistsError, Guard
from acttui.protocol.commands import Export
from acttui.protocol.run_info import ExportKind, RunInfo
from acttui.text import listing
from acttui.ui.dialogs.dialog import PresetForm

SCREEN = ExportKind("screen", "this screen as SVG", (".svg",))


def guard_for(info: RunInfo, overwrite: bool) -> Guard:
    return Guard((Path(os.fsdecode(path)) for path in info.protected), overwrite)


class SaveForm(PresetForm[Export]):
    heading, hint = "Save", "↑↓ what · type where · enter writes · esc cancels"

    def __init__(self, info: RunInfo, step: int) -> None:
        self._info, self._kinds = info, [*info.exports, SCREEN]
        labels = [kind.summary for kind in self._kinds]
        super().__init__(list(zip(labels, self._names(step), strict=True)))
        self._warned: tuple[ExportKind, Path] | None = None

    def _names(self, step: int) -> list[str]:
        endings = [kind.suffixes[0] if kind.suffixes else "-events" for kind in self._info.exports]
        return [f"{self._info.name}-{step}{it}" for it in (*endings, "-screen.svg")]

    def show_step(self, step: int) -> None:
        self.change_texts(self._names(step))

    def answer(self) -> Export:
        path = Path(os.path.expanduser(self.line.value.strip()))
        if not path.name:
            raise InputError("give a file name")
        kind, path = _kind_and_name(self._kinds, self._kinds[self.presets.highlighted or 0], path)
        if kind.problem:
            raise InputError(kind.problem)
        overwrite = self._warned == (kind, path)
        guard = guard_for(self._info, overwrite)
        try:
            if kind.suffixes:
                guard.allow(path)
            else:
                guard.allow_folder(path)
            if kind.beside:
                guard.allow(path.with_suffix(kind.beside))
        except ExistsError as error:
            self._warned = kind, path
            raise InputError(f"{error.path} exists; enter again replaces it") from None
        return Export(kind.name, str(path), overwrite)


def _kind_and_name(
    kinds: list[ExportKind], chosen: ExportKind, path: Path
) -> tuple[ExportKind, Path]:
    """The name's ending decides. Where it fits several kinds or is missing, the chosen row does."""
    suffix = path.suffix.lower()
    if fitting := [kind for kind in kinds if suffix in kind.suffixes]:
        return chosen if chosen in fitting else fitting[0], path
    if not chosen.suffixes:  # a folder
        return chosen, path
    if not suffix:
        return chosen, path.with_name(path.name + chosen.suffixes[0])
    known = list(dict.fromkeys(it for kind in kinds for it in kind.suffixes))
    raise InputError(f"end the name in one of {listing(known, 10)}")
