"""The settings in force at a step, and the changes that alter them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from acttui.errors import InputError
from acttui.net.activations import ACTIVATIONS, Activation
from acttui.scenario.settings import Settings, show_value
from acttui.text import counted, listing

INIT_KEYS = frozenset({"init", "init_gain", "init_bias"})
GESTURE_STEPS = 500


@dataclass(frozen=True)
class Change:
    """New settings that apply after `step` updates."""

    step: int
    values: dict[str, Any]
    layer: int | None = None
    """A hidden layer, counting from 1. None is every layer."""
    note: str = ""

    @property
    def label(self) -> str:
        words = [f"{name} {show_value(value)}" for name, value in self.values.items()]
        words = [
            re.sub("^(activation|optimizer) | redo$", "", it).replace("alpha", "α") for it in words
        ]
        return (f"L{self.layer} " if self.layer else "") + (", ".join(words) or "note")

    def as_made_by_0_1(self) -> "Change":
        """In acttui 0.1.0, `redo` zeroed a unit's outgoing weights under every activation."""
        if self.values.get("revive") != "redo":
            return self
        return replace(self, values=self.values | {"revive": "zero"})


@dataclass(frozen=True)
class LayerSetup:
    activation: str
    alpha: float | None
    """None if the activation has none. For PReLU, the value it was last set to."""
    init: str
    init_gain: float
    init_bias: float
    optimizer: str
    lr: float
    weight_decay: float
    l1: float

    @property
    def function(self) -> Activation:
        return ACTIVATIONS[self.activation]

    @property
    def learns_alpha(self) -> bool:
        return self.function.alpha is not None and self.function.alpha.learned

    def switched(self, activation: str) -> "LayerSetup":
        alpha = ACTIVATIONS[activation].alpha
        return replace(self, activation=activation, alpha=alpha.default if alpha else None)

    def with_alpha(self, alpha: float) -> "LayerSetup":
        allowed = self.function.alpha
        if allowed is None:
            return self
        if not allowed.low <= alpha <= allowed.high:
            span = f"from {allowed.low:g} to {allowed.high:g}".replace("to inf", "up")
            raise InputError(f"alpha of {self.activation} goes {span}, so it cannot be {alpha:g}")
        return replace(self, alpha=alpha)


LAYER_KEYS = tuple(item.name for item in fields(LayerSetup))
_PLAIN_KEYS = [name for name in LAYER_KEYS if name not in ("activation", "alpha")]


@dataclass(frozen=True)
class Setup:
    layers: tuple[LayerSetup, ...]
    """The hidden layers, then the output layer."""
    batch_size: int

    @staticmethod
    def initial(settings: Settings) -> "Setup":
        blank = LayerSetup(
            "linear", None, **{name: getattr(settings, name) for name in _PLAIN_KEYS}
        )
        names = _one_each(settings.activation, len(settings.hidden))
        hidden = [blank.switched(name) for name in names]
        if settings.alpha is not None:
            hidden = [layer.with_alpha(settings.alpha) for layer in hidden]
        return Setup((*hidden, blank), settings.batch_size)

    @property
    def hidden(self) -> tuple[LayerSetup, ...]:
        return self.layers[:-1]

    def chosen(self, layer: int | None) -> range:
        """Indexes of the layers that a change to `layer` reaches."""
        if layer is None:
            return range(len(self.layers))
        if not 1 <= layer <= len(self.hidden):
            has = counted(len(self.hidden), "hidden layer")
            raise InputError(f"there is no layer {layer}; the network has {has}")
        return range(layer - 1, layer)

    def after(self, change: Change) -> "Setup":
        """The setup once the change is made. Refuses a change that cannot apply."""
        values, layers = change.values, list(self.layers)
        chosen = self.chosen(change.layer)
        hidden = [index for index in chosen if index < len(self.hidden)]
        if not hidden and values.keys() & {"activation", "alpha", "revive"}:
            raise InputError("the network has no hidden layer to change")
        plain = {name: values[name] for name in _PLAIN_KEYS if name in values}
        for index in chosen:
            layers[index] = replace(layers[index], **plain)
        if "activation" in values:
            for index, name in zip(
                hidden, _one_each(values["activation"], len(hidden)), strict=True
            ):
                layers[index] = layers[index].switched(name)
        if "alpha" in values:
            if all(layers[index].alpha is None for index in hidden):
                raise no_alpha(layers[hidden[0]].activation)
            for index in hidden:
                layers[index] = layers[index].with_alpha(values["alpha"])
        return Setup(tuple(layers), values.get("batch_size", self.batch_size))

    def already_has(self, values: Mapping[str, Any], layer: int | None) -> bool:
        """Do these values only name what is in force? A redraw or a revival never does."""
        acts = values.keys() & {*INIT_KEYS, "revive"}
        return not acts and self.after(Change(0, dict(values), layer)) == self

    def changes_to(self, wanted: "Setup") -> list[Change]:
        """Few changes, at step 0, that turn this setup into `wanted`."""
        changes: list[Change] = []
        setup = self
        # The output layer can only be reached by a change to all, so that comes first.
        common = replace(wanted.layers[-1], activation="", alpha=None)
        if len({(layer.activation, layer.alpha) for layer in wanted.hidden}) == 1:
            common = replace(
                common, activation=wanted.layers[0].activation, alpha=wanted.layers[0].alpha
            )
        for layer, goal in [(None, common), *enumerate(wanted.hidden, 1)]:
            now = setup.layers[(layer or 1) - 1]
            values = {
                name: getattr(goal, name)
                for name in LAYER_KEYS
                if getattr(goal, name) not in ("", None, getattr(now, name))
            }
            if (
                layer is None
                and goal.activation
                and any(it.activation != goal.activation for it in setup.hidden)
            ):
                values["activation"] = goal.activation
            if "activation" in values and goal.alpha != now.switched(goal.activation).alpha:
                values["alpha"] = goal.alpha
            if wanted.batch_size != setup.batch_size:
                values["batch_size"] = wanted.batch_size
            if values:
                changes.append(Change(0, values, layer))
                setup = setup.after(changes[-1])
        return changes


def last_gesture(
    initial: Setup, changes: Sequence[Change], within: float = GESTURE_STEPS
) -> int | None:
    """The index of the last change, or of the first press in a row of them that led up to it.

    Such presses moved the rate the same way, each `within` so many steps of the next.
    """

    def raises_rate(at: int) -> bool:
        layer = changes[at].layer
        earlier = (changes[before] for before in reversed(range(at)))
        rates = (
            it.values["lr"] for it in earlier if "lr" in it.values and it.layer in (None, layer)
        )
        return bool(changes[at].values["lr"] > next(rates, initial.layers[0].lr))

    first = None
    for at in reversed(range(len(changes))):
        change = changes[at]
        if not change.values:
            continue
        if first is not None and not (
            change.values.keys() == changes[first].values.keys() == {"lr"}
            and change.layer == changes[first].layer
            and changes[first].step - change.step <= within
            and raises_rate(at) == raises_rate(first)
        ):
            break
        first = at
    return first


def no_alpha(activation: str) -> InputError:
    have = listing([name for name, known in ACTIVATIONS.items() if known.alpha])
    return InputError(f"{activation} has no α; these have one: {have}")


def _one_each(activation: str | tuple[str, ...], layers: int) -> tuple[str, ...]:
    if isinstance(activation, str):
        return (activation,) * layers
    if len(activation) != layers:
        raise InputError(
            f"activation lists {counted(len(activation), 'name')} for "
            f"{counted(layers, 'hidden layer')}; give one name, or one for each"
        )
    return activation
