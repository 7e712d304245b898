"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  acttui {line}".rstrip() for line in lines)


def text_option(metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = Option(metavar=metavar, help=help)
    return option


Sets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting; may be repeated.")
]
Data = Annotated[
    str | None, text_option("NAME|PATH", "A built-in set, a table, an .npz file or an IDX folder.")
]
Target = Annotated[
    str | None,
    text_option("COLUMN", "The column to predict; by default one so named, or the last."),
]
Steps = Annotated[str | None, text_option("N", "Updates to make.")]
Epochs = Annotated[
    str | None, text_option("N", "Passes over the training rows, in place of --steps.")
]
Speed = Annotated[str | None, text_option("N|max", "Steps a second.")]
Fps = Annotated[float, Option(min=1, max=60, help="Most frames a second.")]
Paused = Annotated[bool, Option("--paused", help="Start paused.")]
Record = Annotated[
    Path | None, text_option("FILE.toml", "On quitting, write the run as a scenario.")
]
SaveWeights = Annotated[Path | None, text_option("FILE", "Write the final weights as safetensors.")]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]
Json = Annotated[
    bool, Option("--json", help="Print one JSON object for each run, and nothing else.")
]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Processes to use; by default one a core.")
]
