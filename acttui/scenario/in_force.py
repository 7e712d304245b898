"""The settings in force at a step, layer by layer."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from acttui.errors import InputError
from acttui.net.activations import ACTIVATIONS, Activation
from acttui.net.layers.activated import Activated
from acttui.net.layers.base import Layer
from acttui.net.layers.dropout import Dropout
from acttui.net.layers.linear import Linear
from acttui.net.layers.norms import NORMS
from acttui.net.layers.residual import Fork, Join
from acttui.net.layers.squashed import Squashed
from acttui.scenario.changes import Event
from acttui.scenario.settings import SETTINGS, Settings
from acttui.text import counted, listing
lazy from acttui.net.formula.activation import default_alpha, formula_activation

GESTURE_STEPS = 500


@dataclass(frozen=True)
class LayerSettings:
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
    learn_alpha: bool = False
    norm: str = "none"
    dropout: float = 0.0
    residual: bool = False

    @property
    def function(self) -> Activation:
        """Refuses a formula that is not finite."""
        if self.activation in ACTIVATIONS:
            return ACTIVATIONS[self.activation]
        return formula_activation(self.activation, self.alpha, self.learn_alpha)

    def switched(self, activation: str) -> LayerSettings:
        if activation in ACTIVATIONS:
            alpha = ACTIVATIONS[activation].alpha
            return replace(self, activation=activation, alpha=alpha.default if alpha else None)
        return replace(self, activation=activation, alpha=default_alpha(activation))

    def with_alpha(self, alpha: float) -> LayerSettings:
        if self.alpha is None:
            return self
        allowed = ACTIVATIONS[self.activation].alpha if self.activation in ACTIVATIONS else None
        if allowed and not allowed.low <= alpha <= allowed.high:
            span = f"from {allowed.low:g} to {allowed.high:g}".replace("to inf", "up")
            raise InputError(f"alpha of {self.activation} goes {span}, so it cannot be {alpha:g}")
        return replace(self, alpha=alpha)


LAYER_KEYS = tuple(item.name for item in fields(LayerSettings))
_EACH_KEYS = ("learn_alpha", "norm", "dropout", "residual")
HIDDEN_KEYS = ("activation", "alpha", *_EACH_KEYS)
"""Those that the output layer has no use for."""
_PLAIN_KEYS = [name for name in LAYER_KEYS if name not in HIDDEN_KEYS]
_SHARED_KEYS = [name for name, control in SETTINGS.items() if control.scope == "network"]


@dataclass(frozen=True)
class InForce:
    layers: tuple[LayerSettings, ...]
    """The hidden layers, then the output layer."""
    shared: Settings
    """For what holds in the whole network. Its by-layer fields are those of the start."""

    @staticmethod
    def at_the_start(settings: Settings) -> InForce:
        plain = {name: getattr(settings, name) for name in _PLAIN_KEYS}
        plain["init"] = settings.first_init
        output = LayerSettings("linear", None, **plain)
        hidden = [
            output.switched(it)
            for it in _one_each("activation", settings.activation, len(settings.hidden))
        ]
        if settings.alpha is not None:
            hidden = _with_alphas(hidden, settings.alpha)
        hidden = _with_each(hidden, {name: getattr(settings, name) for name in _EACH_KEYS})
        return InForce((*hidden, output), settings)._checked()

    def _checked(self) -> InForce:
        for layer in self.hidden:
            layer.function  # noqa: B018
            if layer.norm == "batch" and self.shared.batch_size == 1:
                raise InputError("batch norm needs a `batch_size` over 1; layer norm does not")
        return self

    @property
    def hidden(self) -> tuple[LayerSettings, ...]:
        return self.layers[:-1]

    def values(self, name: str) -> tuple[Any, ...]:
        """A setting's value in each layer, or its one value if it holds for the whole network."""
        if name in LAYER_KEYS:
            layers = self.hidden if name in HIDDEN_KEYS else self.layers
            return tuple(getattr(layer, name) for layer in layers)
        return (getattr(self.shared, name),)

    def network_layers(self, sizes: tuple[int, ...]) -> tuple[Layer, ...]:
        """The network that these settings describe."""
        layers: list[Layer] = []
        for number, settings in enumerate(self.hidden, 1):
            inputs, units = sizes[number - 1 : number + 1]
            own = [
                Linear(number, inputs, units),
                NORMS[settings.norm](number, units),
                Activated(number, settings.function, settings.alpha),
                *([Dropout(number, settings.dropout)] if settings.dropout else []),
            ]
            has_a_way_round = settings.residual and number > 1 and inputs == units
            layers += [Fork(number), *own, Join(number)] if has_a_way_round else own
        layers.append(Linear(len(self.layers), *sizes[-2:]))
        if self.shared.output != "linear":
            layers.append(Squashed(len(self.layers), ACTIVATIONS[self.shared.output]))
        return tuple(layers)

    def chosen(self, layer: int | None) -> range:
        """Indexes of the layers that a change to `layer` reaches."""
        if layer is None:
            return range(len(self.layers))
        if not 1 <= layer <= len(self.hidden):
            has = counted(len(self.hidden), "hidden layer")
            raise InputError(f"there is no layer {layer}; the network has {has}")
        return range(layer - 1, layer)

    def after(self, event: Event) -> InForce:
        """Refuses an event that cannot apply."""
        layers, shared, chosen = list(self.layers), self.shared, self.chosen(event.layer)
        hidden = [index for index in chosen if index < len(self.hidden)]
        values, span = event.values, slice(chosen.start, chosen.start + len(hidden))
        if values.keys() & {*HIDDEN_KEYS, "revive"} and not hidden:
            raise InputError("the network has no hidden layer to change")
        if switch := {key: values[key] for key in ("activation", "alpha") if key in values}:
            layers[span] = _switched(layers[span], **switch)
        layers[span] = _with_each(
            layers[span], {key: values[key] for key in _EACH_KEYS if key in values}
        )
        if plain := {key: values[key] for key in _PLAIN_KEYS if key in values}:
            for index in chosen:
                layers[index] = replace(layers[index], **plain)
        if others := {key: values[key] for key in _SHARED_KEYS if key in values}:
            shared = replace(shared, **others)
        return InForce(tuple(layers), shared)._checked()

    def already_has(self, event: Event) -> bool:
        return not any(change.is_an_act for change in event.changes) and self.after(event) == self

    def events_to(self, wanted: InForce) -> list[Event]:
        """Few events, at step 0, that turn these settings into the `wanted` ones."""
        # The output layer can only be reached by a change to all, so that comes first.
        for_all = _differences(self.layers[0], wanted.layers[-1], _PLAIN_KEYS)
        if len({(layer.activation, layer.alpha) for layer in wanted.hidden}) == 1:
            for_all = _to_activation(self.hidden, wanted.layers[0]) | for_all
        for name in _EACH_KEYS:
            if len(set(wanted.values(name))) == 1 and wanted.values(name) != self.values(name):
                for_all[name] = wanted.values(name)[0]
        for_all |= _differences(self.shared, wanted.shared, _SHARED_KEYS)
        events = [Event.of(0, for_all)]
        reached = self.after(events[0])
        for index, (now, goal) in enumerate(zip(reached.hidden, wanted.hidden, strict=True)):
            values = _to_activation([now], goal) | _differences(
                now, goal, [*_PLAIN_KEYS, *_EACH_KEYS]
            )
            events.append(Event.of(0, values, index + 1))
        return [event for event in events if event.changes]


def _differences(now: object, goal: object, keys: list[str]) -> dict[str, Any]:
    return {key: getattr(goal, key) for key in keys if getattr(goal, key) != getattr(now, key)}


def _to_activation(layers: Sequence[LayerSettings], goal: LayerSettings) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if any(layer.activation != goal.activation for layer in layers):
        values["activation"], layers = goal.activation, [goal.switched(goal.activation)]
    if any(layer.alpha != goal.alpha for layer in layers):
        values["alpha"] = goal.alpha
    return values


def _switched(
    layers: list[LayerSettings],
    activation: str | Sequence[str] = "",
    alpha: float | Sequence[float] | None = None,
) -> list[LayerSettings]:
    if activation != "":
        names = _one_each("activation", activation, len(layers))
        layers = [layer.switched(name) for layer, name in zip(layers, names, strict=True)]
    if alpha is None:
        return layers
    if all(layer.alpha is None for layer in layers):
        raise no_alpha(layers[0].activation)
    return _with_alphas(layers, alpha)


def _with_alphas(
    layers: list[LayerSettings], alpha: float | Sequence[float]
) -> list[LayerSettings]:
    pairs = zip(layers, _one_each("alpha", alpha, len(layers)), strict=True)
    return [layer.with_alpha(own) for layer, own in pairs]


def as_one_setting(values: Sequence[Any]) -> Any:
    """One value if the layers agree, or else a list. A layer with None has no use for one."""
    known = [it for it in values if it is not None]
    if len(set(known)) > 1:
        return tuple(known[0] if it is None else it for it in values)
    return known[0] if known else None


def last_gesture(
    initial: InForce, events: Sequence[Event], within: float = GESTURE_STEPS
) -> int | None:
    """The index of the last change, or of the first press in a row of them that led up to it.

    Such presses moved one weight, or the rate one way, each `within` so many steps of the next.
    """

    def raises_rate(at: int) -> bool:
        earlier = (events[before] for before in reversed(range(at)))
        reaching = (event.values for event in earlier if event.layer in (None, events[at].layer))
        rate = next((values["lr"] for values in reaching if "lr" in values), initial.layers[0].lr)
        return bool(events[at].values["lr"] > rate)

    def leads_up_to(at: int, later: int) -> bool:
        one, other = events[at], events[later]
        if other.step - one.step > within or one.values.keys() != other.values.keys():
            return False
        if one.edit and other.edit:
            return one.edit.places == other.edit.places
        is_the_rate = one.values.keys() == {"lr"} and one.layer == other.layer
        return is_the_rate and raises_rate(at) == raises_rate(later)

    first = None
    for at in reversed(range(len(events))):
        if events[at].changes:
            if first is not None and not leads_up_to(at, first):
                break
            first = at
    return first


def no_alpha(activation: str) -> InputError:
    have = listing([name for name, known in ACTIVATIONS.items() if known.alpha])
    return InputError(
        f"{activation} has no α; these have one: {have}, and a formula with alpha in it"
    )


def _with_each(layers: list[LayerSettings], values: dict[str, Any]) -> list[LayerSettings]:
    for name, value in values.items():
        pairs = zip(layers, _one_each(name, value, len(layers)), strict=True)
        layers = [
            it if getattr(it, name) == own else replace(it, **{name: own}) for it, own in pairs
        ]
    return layers


def _one_each(name: str, value: Any, layers: int) -> Sequence[Any]:
    if not isinstance(value, tuple | list):
        return [value] * layers
    if len(value) != layers:
        item = "name" if name in ("activation", "norm") else "value"
        raise InputError(
            f"{name} lists {counted(len(value), item)} for "
            f"{counted(layers, 'hidden layer')}; give one {item}, or one for each"
        )
    return value
