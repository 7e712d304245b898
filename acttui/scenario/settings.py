"""The one table of settings.

Scenario files, `--set`, `--vary`, events, the `:` line, the edit form and the docs all read it.
"""

import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from acttui.data.features import FEATURES
from acttui.data.split import DEFAULT_SEED, DEFAULT_TEST_FRACTION
from acttui.errors import InputError, about, unknown
from acttui.net.activations import ACTIVATIONS
from acttui.net.initializers import INITIALIZERS
from acttui.net.optimizers import OPTIMIZERS
from acttui.text import listing, quoted

MAX_STEPS = 1_000_000_000
MAX_LAYERS = 200
DEFAULT_STEPS = 3000


@dataclass(frozen=True)
class Kind:
    """The values that a setting takes."""

    type: Any
    wants: str
    choices: Collection[str] = ()
    is_list: bool = False


def whole(low: int, high: int) -> Kind:
    return Kind(Annotated[int, Meta(ge=low, le=high)], f"a whole number from {low:,} to {high:,}")


def one_of(choices: Collection[str]) -> Kind:
    return Kind(str, "one of " + listing(list(choices), 20), choices)


TEXT = Kind(Annotated[str, Meta(min_length=1, pattern="^[^\0]*$")], "text")
NAMES = Kind(tuple[str, ...], "a list of names", is_list=True)
FLAG = Kind(bool, "true or false")
NUMBER = Kind(Annotated[float, Meta(ge=-1e30, le=1e30)], "a number from -1e30 to 1e30")
AMOUNT = Kind(Annotated[float, Meta(ge=0, le=sys.float_info.max)], "a finite number, 0 or more")
SHARE = Kind(Annotated[float, Meta(ge=0, le=0.95)], "a number from 0 to 0.95")
WIDTHS = Kind(
    Annotated[tuple[Annotated[int, Meta(ge=1, le=16_384)], ...], Meta(max_length=MAX_LAYERS)],
    f"a list of at most {MAX_LAYERS} widths from 1 to 16,384",
    is_list=True,
)
ACTIVATION = Kind(str | tuple[str, ...], "a name, or a list of them", ACTIVATIONS, is_list=True)
FEATURE_NAMES = Kind(tuple[str, ...], "a list from " + listing(list(FEATURES)), FEATURES, True)
SEED = whole(0, 2**63 - 1)

Scope = Literal["run", "network", "layer"]


@dataclass(frozen=True)
class Setting:
    section: str
    kind: Kind
    help: str
    scope: Scope = "run"
    """`run` is fixed for a run. The others can change mid-run: for all layers, or for any one."""


def _is(default: Any, section: str, kind: Kind, help: str, scope: Scope = "run") -> Any:
    return field(default=default, metadata={"setting": Setting(section, kind, help, scope)})


@dataclass(frozen=True)
class Settings:
    seed: int = _is(0, "", SEED, "draws the weights and the batch order")
    steps: int | None = _is(
        None, "", whole(0, MAX_STEPS), "updates to make; left out, 3,000 headless and endless live"
    )

    source: str = _is("spiral", "data", TEXT, "a built-in set, or a file or folder")
    target: str | None = _is(None, "data", TEXT, "the column to predict; left out, the last")
    ignore: tuple[str, ...] = _is((), "data", NAMES, "columns to leave out")
    categorical: tuple[str, ...] = _is((), "data", NAMES, "columns to read as categories")
    numeric: tuple[str, ...] = _is((), "data", NAMES, "columns to keep, that look like identifiers")
    missing: tuple[str, ...] = _is((), "data", NAMES, "more cell values that mean missing")
    decimal: str = _is("auto", "data", one_of(["auto", ".", ","]), "a table's decimal mark")
    header: bool | None = _is(None, "data", FLAG, "whether a table has one; left out, detected")
    encoding: str | None = _is(None, "data", TEXT, "a table's text encoding; left out, detected")
    task: str = _is(
        "auto", "data", one_of(["auto", "binary", "multiclass", "regression"]), "picks the head"
    )
    samples: int = _is(512, "data", whole(4, 2_000_000), "rows in a generated set")
    noise: float | None = _is(None, "data", AMOUNT, "std of a generated set's noise")
    classes: int | None = _is(None, "data", whole(2, 1000), "classes in gauss or spiral")
    features: tuple[str, ...] = _is((), "data", FEATURE_NAMES, "extra inputs for a 2-D set")
    data_seed: int = _is(DEFAULT_SEED, "data", SEED, "draws a generated set and the split")
    test_fraction: float = _is(DEFAULT_TEST_FRACTION, "data", SHARE, "share of rows held out")
    standardize: bool | None = _is(
        None, "data", FLAG, "scale by the training rows' mean and std; left out, yes"
    )

    hidden: tuple[int, ...] = _is((32, 32), "model", WIDTHS, "widths of the hidden layers")
    activation: str | tuple[str, ...] = _is(
        "relu", "model", ACTIVATION, "for all hidden layers, or one for each", "layer"
    )
    alpha: float | None = _is(None, "model", NUMBER, "α of leaky_relu, prelu or elu", "layer")
    init: str = _is("he", "model", one_of(INITIALIZERS), "how weights are drawn", "layer")
    init_gain: float = _is(1.0, "model", NUMBER, "multiplies the drawn weights", "layer")
    init_bias: float = _is(0.0, "model", NUMBER, "hidden layers' starting bias", "layer")
    weights: str | None = _is(None, "model", TEXT, "a safetensors file to start from")
    refit: bool = _is(
        False, "model", FLAG, "fit the preprocessing afresh, in place of the weights' own"
    )
    dtype: str = _is("float32", "model", one_of(["float32", "float64"]), "number format")

    optimizer: str = _is("adam", "train", one_of(OPTIMIZERS), "as in torch.optim", "layer")
    lr: float = _is(0.003, "train", AMOUNT, "learning rate", "layer")
    batch_size: int = _is(
        32, "train", whole(0, MAX_STEPS), "rows in a step; 0 is all of them", "network"
    )
    weight_decay: float = _is(0.0, "train", AMOUNT, "L2 penalty on the weights", "layer")
    l1: float = _is(0.0, "train", AMOUNT, "L1 penalty on the weights", "layer")
    threads: int = _is(1, "train", whole(1, 256), "threads for matrix products")

    @property
    def last_step(self) -> int:
        return DEFAULT_STEPS if self.steps is None else self.steps


SETTINGS: dict[str, Setting] = {item.name: item.metadata["setting"] for item in fields(Settings)}
DATA_KEYS = [name for name, setting in SETTINGS.items() if setting.section == "data"]
REVIVE = Setting("", one_of(["redo", "redraw", "zero"]), "give inactive units new weights", "layer")
CHANGEABLE = {name: it for name, it in SETTINGS.items() if it.scope != "run"} | {"revive": REVIVE}
ANY_KEY = SETTINGS | CHANGEABLE | {"layer": Setting("", whole(1, MAX_LAYERS), "a hidden layer")}


def checked(name: str, value: object, kind: Kind, *, typed: bool = False) -> Any:
    """The value in its setting's type. What was typed may give a number as text."""
    try:
        result = msgspec.convert(value, kind.type, strict=not typed)
    except (msgspec.ValidationError, UnicodeError):
        shown = quoted(value) if isinstance(value, str) else quoted(value)[1:-1]
        raise InputError(f"{name} must be {kind.wants}, not {shown}") from None
    for word in (result if isinstance(result, tuple) else [result]) if kind.choices else ():
        if word not in kind.choices:
            raise unknown(name, word, kind.choices)
    return result


def check_all(values: Mapping[str, object], known: Mapping[str, Setting]) -> dict[str, Any]:
    return {
        name: checked(name, value, known[name].kind)
        for name, value in ((_known_name(key, known), value) for key, value in values.items())
    }


def _known_name(key: str, known: Mapping[str, Setting]) -> str:
    """Takes `lr` and `train.lr`, and the names of the command-line flags."""
    section, _, name = key.strip().replace("-", "_").rpartition(".")
    name = {"data": "source", "learning_rate": "lr", "α": "alpha"}.get(name, name)
    if name in known and section in ("", known[name].section):
        return name
    if name in SETTINGS and name not in known:
        raise InputError(f"{name} cannot change mid-run; these can: {listing(list(known), 20)}")
    raise unknown("setting", key, known)


def parse_value(name: str, text: str) -> Any:
    """A setting as it is typed: `3e-3`, `elu`, `32,32`, `[32, 32]`, or `32x4` for four layers."""
    kind, text = ANY_KEY[name].kind, text.strip()
    value: object = _unquote(text)
    if kind.is_list:
        inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        items = [_unquote(item.strip()) for item in inner.split(",") if item.strip()]
        if kind is WIDTHS:
            items = [] if items == ["none"] else [w for item in items for w in _repeated(item)]
        value = items[0] if kind is ACTIVATION and len(items) == 1 and inner == text else items
    elif kind.type not in (str, TEXT.type):
        value = re.sub(r"^([+-]?)\.", r"\g<1>0.", re.sub(r"^\+|\.$|_", "", _unquote(text)))
    return checked(name, value, kind, typed=True)


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _repeated(item: str) -> list[str]:
    found = re.fullmatch(r"(\d+)\s*[x×]\s*(\d{1,4})", item)
    return [found[1]] * int(found[2]) if found else [item]


def split_assignment(text: str, known: Mapping[str, Setting] = SETTINGS) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{quoted(text)} is not KEY=VALUE, such as lr=0.01")
    return _known_name(key, known), value


def parse_assignments(texts: list[str], known: Mapping[str, Setting] = SETTINGS) -> dict[str, Any]:
    pairs = [split_assignment(text, known) for text in texts]
    return {name: parse_value(name, value) for name, value in pairs}


def parse_line(line: str) -> dict[str, Any]:
    """The `:` line: `activation=elu lr=3e-3`. Each value runs up to the next key."""
    return parse_assignments(re.split(r"[\s,;]+(?=[\w.-]+\s*=)", line.strip()), ANY_KEY)


def parse_choices(text: str, known: Mapping[str, Setting] = SETTINGS) -> tuple[str, list[Any]]:
    """KEY=A,B: several values for one setting. Lists go in brackets: hidden=[8],[8,8]."""
    name, values = split_assignment(text, known)
    with about(name):
        items = [item for item in re.findall(r"\[[^\]]*\]|[^,\[]+", values) if item.strip()]
        if not items:
            raise InputError("give the values to try, separated by commas")
    return name, list(dict.fromkeys(parse_value(name, item) for item in items))


def show_value(value: object) -> str:
    """A value as `parse_value` reads it back."""
    if isinstance(value, tuple):
        if len(value) > 3 and len(set(value)) == 1 and isinstance(value[0], int):
            return f"{value[0]}x{len(value)}"
        return ",".join(map(show_value, value))
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
