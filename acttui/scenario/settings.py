"""The one table of the built-in network's settings.

Scenario files, `--set`, `--vary`, events, the dashboard and the docs all read it.
"""

import math
import sys
from dataclasses import dataclass, field, fields, replace
from typing import Any

from acttui.data.catalogue import BUILT_IN
from acttui.data.features import FEATURES
from acttui.data.split import DEFAULT_SEED, DEFAULT_TEST_FRACTION, DEFAULT_VALIDATION_FRACTION
from acttui.net.activations import ACTIVATIONS
from acttui.net.initializers import INITIALIZERS
from acttui.net.layers.norms import NORMS
from acttui.net.layers.squashed import OUTPUT_RANGES
from acttui.net.optimizers import OPTIMIZERS
from acttui.net.schedules import SCHEDULES, rate_factor
from acttui.protocol.controls import Badge, Control, ControlKey, Controls, Scope
from acttui.protocol.kinds import NUMBER, Kind, one_of, whole
from acttui.text import listing

MAX_STEPS = 1_000_000_000
MAX_LAYERS = 200
DEFAULT_STEPS = 3000

TEXT = Kind("str", "text", low=1)
_NAMES = Kind("str", "a list of names", shape="list")
FLAG = Kind("bool", "true or false")
_AMOUNT = Kind("float", "a finite number, 0 or more", 0, sys.float_info.max)
_SHARE = Kind("float", "a number from 0 to 0.95", 0, 0.95)
_SEED = whole(0, 2**63 - 1)
_WIDTHS = replace(
    whole(1, 16_384),
    wants=f"a list of at most {MAX_LAYERS} widths from 1 to 16,384",
    shape="list",
    most_items=MAX_LAYERS,
)
_ACTIVATION = replace(
    one_of(ACTIVATIONS),
    wants="a name or a formula in z, or a list of them",
    shape="one or list",
    takes_formulas=True,
    also_called=(("swish", "silu"), ("logistic", "sigmoid"), ("identity", "linear")),
)
_EPOCHS = Kind("float", "a number from 0 to 1,000,000", 0, 1e6)
_FEATURES = replace(one_of(FEATURES), wants=f"a list from {listing(list(FEATURES))}", shape="list")
_TASK = one_of(["auto", "binary", "multiclass", "regression"])

_RATES = (*(float(f"{digit}e{power}") for power in range(-6, 3) for digit in (1, 3)), 1000.0)
_ALPHAS = (-3, -2, -1, -0.5, -0.25, -0.1, 0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5)


def _is(
    default: Any, section: str, kind: Kind, help: str, scope: Scope = "run", **more: Any
) -> Any:
    control = Control("", kind, help, scope, default, section, **more)
    return field(default=default, metadata={"control": control})


def _each(kind: Kind) -> Kind:
    return replace(kind, wants=f"{kind.wants}; or a list, for each layer", shape="one or list")


def _keys(up: str, up_help: str, down: str, down_help: str) -> tuple[ControlKey, ...]:
    return ControlKey(up, up_help, 1), ControlKey(down, down_help, -1)


# fmt: off
@dataclass(frozen=True)
class Settings:
    """What a run starts from."""

    seed: int = _is(0, "", _SEED, "draws the weights and the batch order", form_place=9)
    steps: int | None = _is(
        None, "", whole(0, MAX_STEPS), "updates to make; left out, 3,000 headless and endless live")
    epochs: float | None = _is(None, "", _EPOCHS, "passes over the rows, in place of steps")

    source: str = _is(
        "spiral", "data", TEXT, "a built-in set, or a file or folder",
        aliases=("data",), form_place=1, suggestions=tuple(BUILT_IN))
    target: str | None = _is(
        None, "data", TEXT, "the column to predict; left out, one so named, or the last",
        form_place=3)
    table: str | None = _is(None, "data", TEXT, "the sheet of a workbook, or the file in a zip")
    ignore: tuple[str, ...] = _is((), "data", _NAMES, "columns to leave out")
    categorical: tuple[str, ...] = _is((), "data", _NAMES, "columns to read as categories")
    numeric: tuple[str, ...] = _is((), "data", _NAMES, "columns to keep that look like identifiers")
    missing: tuple[str, ...] = _is((), "data", _NAMES, "more cell values that mean missing")
    decimal: str = _is("auto", "data", one_of(["auto", ".", ","]), "a table's decimal mark")
    header: bool | None = _is(None, "data", FLAG, "whether a table has one; left out, detected")
    encoding: str | None = _is(None, "data", TEXT, "a table's text encoding; left out, detected")
    task: str = _is("auto", "data", _TASK, "picks the head")
    samples: int = _is(512, "data", whole(4, 2_000_000), "rows in a generated set", form_place=5)
    noise: float | None = _is(None, "data", _AMOUNT, "std of a generated set's noise", form_place=6)
    classes: int | None = _is(
        None, "data", whole(2, 1000), "classes in gauss or spiral", form_place=7)
    features: tuple[str, ...] = _is(
        (), "data", _FEATURES, "extra inputs for a 2-D set", form_place=4)
    data_seed: int = _is(
        DEFAULT_SEED, "data", _SEED, "draws a generated set and the split", form_place=10)
    test_fraction: float = _is(
        DEFAULT_TEST_FRACTION, "data", _SHARE, "share of rows held out", form_place=8)
    validation_fraction: float | None = _is(
        None, "data", _SHARE,
        "share of the other rows held out for choosing; left out, 0.15 if the best is kept")
    standardize: bool | None = _is(
        None, "data", FLAG, "scale by the training rows' mean and std; left out, yes")

    hidden: tuple[int, ...] = _is(
        (32, 32), "model", _WIDTHS, "widths of the hidden layers", form_place=2)
    activation: str | tuple[str, ...] = _is(
        "relu", "model", _ACTIVATION, "for all hidden layers, or one for each", "layer",
        keys=_keys("a", "next activation", "A", "previous activation"),
        badge=Badge(1, "activation", label_goes=2))
    alpha: float | tuple[float, ...] | None = _is(
        None, "model", _each(NUMBER), "α of leaky_relu, prelu, elu or a formula", "layer",
        aliases=("α",),
        keys=_keys("]", "α up", "[", "α down"), ladder=_ALPHAS,
        badge=Badge(2, "α", is_measured=True))
    learn_alpha: bool | tuple[bool, ...] = _is(
        False, "model", _each(FLAG), "train a formula's α", "layer")
    norm: str | tuple[str, ...] = _is(
        "none", "model", _each(one_of(NORMS)), "between the linear map and the activation", "layer",
        badge=Badge(6, "norm", only_if_unusual=True), form_place=17)
    dropout: float | tuple[float, ...] = _is(
        0.0, "model", _each(_SHARE), "share of outputs zeroed in training", "layer",
        badge=Badge(6, "dropout", only_if_unusual=True), form_place=18)
    residual: bool | tuple[bool, ...] = _is(
        False, "model", _each(FLAG), "add a layer's input to its output, where the widths match",
        "layer", badge=Badge(6, "residual", only_if_unusual=True), form_place=19)
    output: str = _is(
        "linear", "model", one_of(OUTPUT_RANGES), "a regression's output activation", "network",
        badge=Badge(6, "output", only_if_unusual=True), form_place=20)
    init: str | None = _is(
        None, "model", one_of(INITIALIZERS),
        "how weights are drawn; left out, he, or xavier if shallow with validation rows",
        "layer", redraws=True,
        keys=_keys("i", "next init; redraws weights", "I", "previous init"),
        badge=Badge(3, "init", label_goes=3))
    init_gain: float = _is(
        1.0, "model", NUMBER, "multiplies the drawn weights", "layer", redraws=True,
        badge=Badge(6, "gain", only_if_unusual=True), form_place=11)
    init_bias: float = _is(
        0.0, "model", NUMBER, "hidden layers' starting bias", "layer", redraws=True,
        badge=Badge(7, "bias", only_if_unusual=True), form_place=12)
    weights: str | None = _is(None, "model", TEXT, "a safetensors file to start from")
    refit: bool = _is(
        False, "model", FLAG, "fit the preprocessing afresh, in place of the weights' own")
    dtype: str = _is("float32", "model", one_of(["float32", "float64"]), "number format")

    optimizer: str = _is(
        "adam", "train", one_of(OPTIMIZERS), "as in torch.optim", "layer",
        keys=_keys("o", "next optimizer", "O", "previous optimizer"),
        badge=Badge(5, "optimizer", label_goes=1))
    lr: float = _is(
        0.003, "train", _AMOUNT, "learning rate", "layer", aliases=("learning_rate",),
        called="the learning rate",
        keys=_keys("+ =", "learning rate up", "-", "learning rate down"), ladder=_RATES,
        badge=Badge(4, "lr"), form_place=14)
    batch_size: int = _is(
        32, "train", whole(0, MAX_STEPS), "rows in a step; 0 is all of them", "network",
        badge=Badge(10, "batch", zero_means="all"), form_place=13)
    weight_decay: float = _is(
        0.0, "train", _AMOUNT, "L2 penalty on the weights; under adamw, their decay", "layer",
        badge=Badge(8, "decay", only_if_unusual=True), form_place=15)
    l1: float = _is(
        0.0, "train", _AMOUNT, "L1 penalty on the weights", "layer",
        badge=Badge(9, "L1", only_if_unusual=True), form_place=16)
    clip_norm: float = _is(
        0.0, "train", _AMOUNT, "longest that the whole gradient may be; 0 is no limit", "network",
        badge=Badge(9, "clip", only_if_unusual=True), form_place=21)
    schedule: str = _is(
        "constant", "train", one_of(SCHEDULES), "how the rate falls to 0 over the run", "network",
        badge=Badge(6, "schedule", only_if_unusual=True), form_place=22)
    schedule_steps: int | None = _is(
        None, "train", whole(0, MAX_STEPS), "where the schedule ends; left out, the last step",
        "network")
    warmup: int = _is(
        0, "train", whole(0, MAX_STEPS), "steps over which the rate first rises", "network",
        badge=Badge(9, "warmup", only_if_unusual=True), form_place=23)
    keep: str | None = _is(
        None, "train", one_of(["last", "best"]),
        "the weights to report and export; left out, best on your own data with no steps")
    threads: int = _is(
        1, "train", whole(1, 256),
        "BLAS threads; over 1 changes the bits. Large layers use two cores anyway")

    @property
    def last_step(self) -> int:
        return DEFAULT_STEPS if self.steps is None else self.steps

    def on_data(self, rows: int, is_regression: bool) -> Settings:
        settings = self
        if self.epochs is not None:
            steps = math.ceil(round(self.epochs * rows / min(self.batch_size or rows, rows), 6))
            settings = replace(settings, epochs=None, steps=min(steps, MAX_STEPS))
        # What a regression predicts at the start is noise, which stopping early leaves in.
        if is_regression and (self.init, self.first_init, self.init_gain) == (None, "xavier", 1):
            settings = replace(settings, init="xavier", init_gain=0.5)
        return settings

    @property
    def is_scheduled(self) -> bool:
        return self.schedule != "constant" or self.warmup > 1

    @property
    def schedule_end(self) -> int:
        return self.last_step if self.schedule_steps is None else self.schedule_steps

    def rate_factor(self, update: int) -> float:
        return rate_factor(update, self.schedule, self.schedule_end, self.warmup)

    @property
    def keeps_best(self) -> bool:
        """Where there are validation rows to choose by."""
        if self.keep is None:
            return self.steps is None and self.epochs is None and self.source not in BUILT_IN
        return self.keep == "best"

    @property
    def leaves_the_choice(self) -> bool:
        """Is it for acttui to say how the best step is found?"""
        is_unsaid = self.keep is None and self.validation_fraction is None
        return self.keeps_best and is_unsaid and not self.weights

    @property
    def validation_share(self) -> float:
        if self.validation_fraction is None:
            return DEFAULT_VALIDATION_FRACTION if self.keeps_best else 0.0
        return self.validation_fraction

    @property
    def first_init(self) -> str:
        """A run that is to stop in time does better from small weights. A deep one needs He's."""
        return self.init or ("xavier" if self.validation_share and len(self.hidden) <= 3 else "he")
# fmt: on


_REVIVE = Control(
    "revive",
    one_of(["redo", "redraw", "zero"]),
    "give inactive units new weights",
    "layer",
    keys=(
        ControlKey("r", "revive units; keeps the fit", value="redo"),
        ControlKey("ctrl+r", "revive; redraw both sides", value="redraw"),
    ),
)
SETTINGS = Controls(replace(it.metadata["control"], name=it.name) for it in fields(Settings))
CONTROLS = Controls([*SETTINGS.values(), _REVIVE])
CHANGEABLE = CONTROLS.changeable()
DATA_KEYS = [name for name, control in SETTINGS.items() if control.section == "data"]
