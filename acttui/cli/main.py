"""The commands and their options. Each imports what it needs, so that `--help` is instant."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import acttui
from acttui.cli.interrupts import handling_signals
from acttui.cli.options import (
    Data,
    Epochs,
    Force,
    Fps,
    Jobs,
    Json,
    Paused,
    Record,
    SaveWeights,
    Sets,
    Speed,
    Steps,
    Target,
    example,
    text_option,
)
from acttui.environment import OUR_THREAD_LIMIT
from acttui.errors import InputError
from acttui.text import printable
lazy from acttui.cli import fixing, grading, live, watching
lazy from acttui.cli.comparing import compare_variants
lazy from acttui.cli.exporting import export_handout, export_run
lazy from acttui.cli.listing import print_catalogue, print_runs, remove_saved_runs
lazy from acttui.cli.predicting import print_predictions
lazy from acttui.cli.replaying import replay_all
lazy from acttui.store.runs import find_either

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
runs_app = typer.Typer(rich_markup_mode=None)
app.add_typer(runs_app, name="runs")


def _assignments(sets: list[str] | None, **flags: str | None) -> list[str]:
    return [f"{name}={value}" for name, value in flags.items() if value is not None] + (sets or [])


@app.callback(invoke_without_command=True, epilog=example("", "learn", "run --data penguins"))
def default(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Print the version.")] = False,
) -> None:
    """See and steer what activation functions do to a network as it learns.

    With no command, opens the dashboard on a network that is already training.
    """
    if version:
        print(f"acttui {acttui.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        run("welcome")


@app.command(epilog=example("run --data digits --hidden 64,64 --activation elu", "run dead-relu"))
def run(
    scenario: Annotated[
        str | None, Argument(help="A scenario file, or a shipped one's name.")
    ] = None,
    data: Data = None,
    target: Target = None,
    hidden: Annotated[
        str | None, text_option("32,32", "Hidden widths; 32x8 is eight layers of 32.")
    ] = None,
    activation: Annotated[
        str | None, text_option("NAME|FORMULA", "See `acttui list`; or 'max(z, 0)**2'.")
    ] = None,
    alpha: Annotated[
        str | None, text_option("X", "α of leaky_relu, prelu, elu or a formula.")
    ] = None,
    init: Annotated[str | None, text_option("NAME", "See `acttui list`.")] = None,
    lr: Annotated[str | None, text_option("X", "Learning rate.")] = None,
    optimizer: Annotated[
        str | None, text_option("NAME", "sgd, momentum, rmsprop, adam or adamw.")
    ] = None,
    seed: Annotated[str | None, text_option("N", "Draws the weights and the batch order.")] = None,
    steps: Steps = None,
    epochs: Epochs = None,
    sets: Sets = None,
    speed: Speed = None,
    fps: Fps = 15,
    paused: Paused = False,
    record: Record = None,
    save_weights: SaveWeights = None,
    force: Force = False,
) -> None:
    """Open the dashboard. With no terminal, train headless and print the result."""
    assignments = _assignments(
        sets, source=data, target=target, hidden=hidden, activation=activation, alpha=alpha,
        init=init, lr=lr, optimizer=optimizer, seed=seed, steps=steps, epochs=epochs,
    )  # fmt: skip
    options = live.Options(speed, fps, paused, record, save_weights, force)
    raise typer.Exit(live.run(scenario, assignments, options))


Program = Annotated[
    list[str] | None,
    Argument(metavar="SCRIPT.py [ARGS] | -- COMMAND [ARGS]", help="The program, as it is."),
]
_OURS_FIRST = {"allow_interspersed_args": False}


@app.command(
    context_settings=_OURS_FIRST,
    epilog=example("watch train.py --epochs 3", "watch -- torchrun --nproc-per-node 2 train.py"),
)
def watch(
    program: Program = None,
    detach: Annotated[bool, Option("--detach", help="Start it with no dashboard.")] = False,
    fps: Fps = 15,
) -> None:
    """Run your own PyTorch program, unedited, under the dashboard."""
    raise typer.Exit(watching.watch(program or [], detach, fps))


@app.command(epilog=example("attach", "attach 3f9a01c2"))
def attach(
    run: Annotated[
        str | None, Argument(help="A watched run's id or name; by default the latest.")
    ] = None,
    fps: Fps = 15,
) -> None:
    """Open a watched program, going on or ended."""
    raise typer.Exit(watching.attach(run, fps))


@app.command(
    context_settings=_OURS_FIRST,
    epilog=example("check --steps 300 train.py", "check --junit report.xml -- python -m my.train"),
)
def check(
    program: Program = None,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="End the program after N optimizer steps.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the result as JSON, and the program's output on stderr.")
    ] = False,
    junit: Annotated[Path | None, text_option("FILE", "Write a JUnit XML report.")] = None,
    force: Force = False,
) -> None:
    """Run your own PyTorch program with no terminal, and say what is wrong with it.

    Exits with 0 if it is healthy, 1 for findings, and 3 if it failed or too little was seen.
    """
    raise typer.Exit(watching.check(program or [], steps, as_json, junit, force))


@app.command(
    epilog=example(
        "replay dead-relu my-test.toml --junit report.xml", "replay dead-relu --seeds 20"
    )
)
def replay(
    scenarios: Annotated[list[str], Argument(help="Scenario files, or shipped ones' names.")],
    sets: Sets = None,
    seeds: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Count the seeds on which each expectation holds."),
    ] = None,
    as_json: Json = False,
    junit: Annotated[Path | None, text_option("FILE", "Write a JUnit XML report.")] = None,
    metrics: Annotated[Path | None, text_option("FILE.csv", "Write the curves.")] = None,
    save_weights: SaveWeights = None,
    jobs: Jobs = None,
    force: Force = False,
) -> None:
    """Run scenarios with no terminal and check their expectations."""
    files = {"metrics": metrics, "weights": save_weights}
    raise typer.Exit(replay_all(scenarios, sets or [], seeds, jobs, as_json, junit, files, force))


@app.command(
    epilog=example(
        "compare dead-relu --vary activation=relu,elu --seeds 20",
        "compare my.csv --target species --vary hidden=[8],[32,32]",
    )
)
def compare(
    scenario: Annotated[
        str | None, Argument(help="A scenario, a data file or a built-in set.")
    ] = None,
    vary: Annotated[
        list[str] | None, text_option("KEY=A,B", "Values to compare; repeat for a grid.")
    ] = None,
    seeds: Annotated[
        int, Option(min=1, metavar="N", help="Run each variant on seeds 0 to N-1.")
    ] = 10,
    data: Data = None,
    target: Target = None,
    steps: Steps = None,
    epochs: Epochs = None,
    sets: Sets = None,
    as_json: Json = False,
    csv: Annotated[Path | None, text_option("FILE", "Write a row for each run.")] = None,
    figure: Annotated[
        Path | None, text_option("FILE", "Write the median curves as PNG, SVG or PDF.")
    ] = None,
    jobs: Jobs = None,
    force: Force = False,
) -> None:
    """Train variants on many seeds, and rank them."""
    assignments = _assignments(sets, source=data, target=target, steps=steps, epochs=epochs)
    compare_variants(scenario, assignments, vary or [], seeds, jobs, as_json, csv, figure, force)


@app.command(epilog=example("fix latest", "fix broken.toml --out mended.toml"))
def fix(
    what: Annotated[
        str,
        Argument(metavar="RUN_OR_SCENARIO", help="A saved run, `latest`, a scenario or a table."),
    ],
    target: Target = None,
    sets: Sets = None,
    budget: Annotated[
        int | None, Option(min=1000, metavar="STEPS", help="Most steps to spend on all the trials.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object, and nothing else.")
    ] = False,
    out: Annotated[
        Path | None, text_option("FILE.toml", "Write a scenario of the repaired run.")
    ] = None,
    force: Force = False,
) -> None:
    """Race the remedies for a run that will not learn, and report the smallest that works.

    Exits with 0 if it was repaired or had nothing to fix, and 1 if no remedy worked.
    """
    raise typer.Exit(
        fixing.fix(what, _assignments(sets, target=target), budget, as_json, out, force)
    )


@app.command(epilog=example("learn", "learn 5", "learn homework.toml --hand-in ada.toml"))
def learn(
    lesson: Annotated[str | None, Argument(help="A lesson's number, name or file.")] = None,
    hand_in: Annotated[
        Path | None,
        text_option("FILE.toml", "Keep your answers and repairs in this file, as you go."),
    ] = None,
    fps: Fps = 15,
) -> None:
    """Take a guided lesson in the real dashboard."""
    raise typer.Exit(live.learn(lesson, live.Options(fps=fps, paused=True, hand_in=hand_in)))


@app.command(epilog=example("grade my-lesson.toml hand-ins --csv marks.csv"))
def grade(
    lesson: Annotated[str, Argument(help="The teacher's file, or a lesson's number or name.")],
    hand_ins: Annotated[list[Path], Argument(help="Hand-ins, or folders of them.", readable=False)],
    as_json: Annotated[
        bool, Option("--json", help="Print one JSON object for each hand-in, and nothing else.")
    ] = False,
    csv: Annotated[Path | None, text_option("FILE", "Write a row for each hand-in.")] = None,
    force: Force = False,
) -> None:
    """Mark hand-ins. Each repair is replayed."""
    grading.grade(lesson, hand_ins, as_json, csv, force)


@app.command(epilog=example("resume", "resume spike --paused", "resume spike --data more.csv"))
def resume(
    run: Annotated[
        str | None, Argument(help="A saved run's id or name; by default the latest.")
    ] = None,
    data: Annotated[
        str | None, text_option("PATH", "Train on from its weights with these rows, as a new run.")
    ] = None,
    sets: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="With --data, any setting.")
    ] = None,
    speed: Speed = None,
    fps: Fps = 15,
    paused: Paused = False,
    record: Record = None,
    save_weights: SaveWeights = None,
    force: Force = False,
) -> None:
    """Go on with a saved run."""
    if sets and not data:
        raise InputError("--set goes with --data; in the dashboard, `:` changes a setting")
    if run and live.is_watched(run):
        attach(run, fps)
    options = live.Options(speed, fps, paused, record, save_weights, force)
    raise typer.Exit(live.resume(run, _assignments(sets, source=data), options))


@app.command(epilog=example("predict latest new.csv", "predict results/model.safetensors new.csv"))
def predict(
    what: Annotated[
        str,
        Argument(
            metavar="RUN_OR_SCENARIO",
            help="A saved run, `latest`, exported weights, or a scenario or table to train first.",
        ),
    ],
    rows: Annotated[str, Argument(help="A table, an .npz file or an IDX file of images.")],
    target: Target = None,
    sets: Sets = None,
) -> None:
    """Print CSV with a prediction for each row."""
    print_predictions(what, rows, _assignments(sets, target=target))


@app.command(epilog=example("export latest --out results", "export dead-relu --figure spike.pdf"))
def export(
    what: Annotated[
        str, Argument(metavar="RUN_OR_SCENARIO", help="A saved run, `latest`, or a scenario.")
    ],
    out: Annotated[
        Path | None, text_option("FOLDER", "Write the weights, script, metrics and scenario here.")
    ] = None,
    weights: Annotated[
        Path | None, text_option("FILE", "Weights, preprocessing and class names.")
    ] = None,
    script: Annotated[
        Path | None, text_option("FILE.py", "A PyTorch script, with its weights beside it.")
    ] = None,
    metrics: Annotated[Path | None, text_option("FILE.csv", "The curves.")] = None,
    figure: Annotated[
        Path | None, text_option("FILE", "A figure for slides: PNG, SVG or PDF.")
    ] = None,
    tensorboard: Annotated[Path | None, text_option("FOLDER", "TensorBoard events.")] = None,
    scenario: Annotated[
        Path | None, text_option("FILE.toml", "A scenario that replays the run.")
    ] = None,
    test: Annotated[
        Path | None, text_option("FILE.toml", "The same, with expectations from its figures.")
    ] = None,
    handout: Annotated[
        Path | None, text_option("FILE.toml", "A lesson without its answers.")
    ] = None,
    step: Annotated[
        str | None, text_option("N|best", "Write the run as it was at that step.")
    ] = None,
    sets: Sets = None,
    force: Force = False,
) -> None:
    """Write weights, a PyTorch script, metrics or a figure."""
    paths = {
        "weights": weights, "script": script, "metrics": metrics, "figure": figure,
        "tensorboard": tensorboard, "scenario": scenario, "test": test,
    }  # fmt: skip
    given = {kind: path for kind, path in paths.items() if path}
    if handout and (given or out or step or sets):
        raise InputError("give --handout on its own, since the other files hold the answers")
    if handout:
        export_handout(what, handout, force)
    else:
        export_run(what, sets or [], given, out, step, force)


@app.command("list", epilog=example("list"))
def list_names() -> None:
    """List the shipped scenarios, data sets, activations, inits and settings."""
    print_catalogue()


@runs_app.callback(invoke_without_command=True, epilog=example("runs", "runs name latest spike"))
def runs(context: typer.Context) -> None:
    """List, name and remove saved runs."""
    if context.invoked_subcommand is None:
        print_runs()


@runs_app.command("name", epilog=example("runs name latest spike"))
def name_run(run: str, name: str) -> None:
    """Name a run. Named runs keep all of their checkpoints."""
    find_either(run).rename(name)


@runs_app.command("remove", epilog=example("runs remove spike", "runs remove --older-than 30"))
def remove_runs(
    runs: Annotated[list[str] | None, Argument(help="Saved runs' ids or names.")] = None,
    older_than: Annotated[
        float | None,
        Option(min=0, metavar="DAYS", help="Every unnamed run that was last saved before then."),
    ] = None,
) -> None:
    """Remove saved runs, and any data that only they kept."""
    remove_saved_runs(runs or [], older_than)


def main() -> None:
    # Otherwise importing NumPy starts a spinning thread for each core. `threads` can raise it.
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = os.environ[OUR_THREAD_LIMIT] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's default may have no α or ≥
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with handling_signals():
            app(prog_name="acttui")
    except InputError as error:
        print(f"acttui: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("acttui: out of memory; use fewer rows or a smaller network", file=sys.stderr)
        sys.exit(2)
