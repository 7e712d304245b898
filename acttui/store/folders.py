"""Where runs and their data are kept."""

from pathlib import Path

from platformdirs import user_state_path


def state_folder() -> Path:
    return user_state_path("acttui", appauthor=False)


def runs_folder() -> Path:
    return state_folder() / "runs"


def lessons_folder() -> Path:
    return state_folder() / "lessons"


def data_folder() -> Path:
    return state_folder() / "data"
