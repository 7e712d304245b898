"""Works out the network that some weights belong to, whatever their keys are called."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from acttui.errors import InputError, about
from acttui.net.layers.base import Named
from acttui.scenario.in_force import as_one_setting
from acttui.scenario.settings import SETTINGS, Settings
from acttui.scenario.weights_file import read_weights
from acttui.text import listing, quoted

_MOST_KINDS_OF_LAYER, _MOST_LAYERS_TO_ORDER = 8, 16
_UNITS_TO_TELL_BY = 16


@dataclass(frozen=True)
class Module:
    name: str
    tensors: Named
    """By PyTorch's names, such as `weight` and `bias`."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensors["weight"].shape


@dataclass(frozen=True)
class Modules:
    """Each kind in the order in which the rows pass through them."""

    linears: list[Module]
    norms: list[Module]
    alphas: list[Module]

    @staticmethod
    def of(tensors: Named) -> Modules:
        by_name: dict[str, Named] = defaultdict(dict)
        for key, tensor in tensors.items():
            name, _, part = key.replace("/", ".").rpartition(".")
            if part == "kernel":  # Keras and Flax
                part, tensor = "weight", tensor.T
            by_name[name][part] = tensor
        found = Modules([], [], [])
        for name in sorted(by_name, key=_by_its_numbers):
            module = Module(name, by_name[name])
            axes = module.tensors["weight"].ndim if "weight" in module.tensors else None
            if axes == 2:
                module.tensors.setdefault("bias", np.zeros(module.shape[0], np.float32))
                found.linears.append(module)
            elif axes == 1:
                if "bias" not in module.tensors and module.shape != (1,):
                    raise InputError(
                        f"{quoted(name)} has a weight for each unit and no bias, as RMSNorm or a "
                        "PReLU by channel has; neither is built in"
                    )
                (found.norms if "bias" in module.tensors else found.alphas).append(module)
            else:
                what = "a convolution" if axes and axes > 2 else "no part of a plain MLP"
                raise InputError(f"{quoted(name or next(iter(module.tensors)))} is {what}")
        if not found.linears:
            raise InputError("it holds no linear layer")
        for norm in found.norms:
            _check_it_follows_a_linear(norm, found.linears)
        return Modules(_chained(found.linears), found.norms, found.alphas)

    @property
    def settings(self) -> dict[str, Any]:
        hidden = tuple(linear.shape[0] for linear in self.linears[:-1])
        values: dict[str, Any] = {"hidden": hidden}
        if self.norms:
            if [norm.shape[0] for norm in self.norms] != list(hidden):
                raise InputError("give `hidden`, and in `norm` each layer's kind of norm")
            kinds = tuple("batch" if "running_mean" in it.tensors else "layer" for it in self.norms)
            values["norm"] = as_one_setting(kinds)
        if self.alphas and len(self.alphas) == len(hidden):
            values["activation"] = "prelu"
        if self.linears[-1].shape[0] == 2:  # two classes, with a logit each
            values["task"] = "multiclass"
        return values


def _check_it_follows_a_linear(norm: Module, linears: list[Module]) -> None:
    """A `Sequential`'s keys tell where a norm is. Other keys do not."""
    if found := re.fullmatch(r"(.*\.|)(\d{1,9})", norm.name):
        beside = {it.name for it in linears if it.name.startswith(found[1])}
        if beside and f"{found[1]}{int(found[2]) - 1}" not in beside:
            raise InputError(
                f"the norm {quoted(norm.name)} does not come straight after a linear layer, "
                "which is the only place for one here"
            )
    else:
        _check_it_follows_no_rectifier(norm)


def _check_it_follows_no_rectifier(norm: Module) -> None:
    """What a linear layer gives has means of both signs."""
    means = norm.tensors.get("running_mean", np.zeros(0))
    if means.size >= _UNITS_TO_TELL_BY and means.min() >= 0 < means.max():
        raise InputError(
            f"the norm {quoted(norm.name)} has seen no negative mean, so it seems to come after "
            "an activation; here a norm can only come before one"
        )


def _by_its_numbers(name: str) -> list[tuple[str, int]]:
    """So that fc2 comes before fc10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,9})", name)]


def _chained(linears: list[Module]) -> list[Module]:
    """In the order of their names if each fits the next, or else in the one order that fits."""
    by_shape: dict[tuple[int, ...], list[Module]] = defaultdict(list)
    for linear in linears:
        by_shape[linear.shape].append(linear)
    for alike in by_shape.values():
        if len({re.sub(r"\d", "", it.name) for it in alike}) > 1:
            names = listing([quoted(it.name) for it in alike])
            raise InputError(f"{names} have one shape, so number their names in order")
    if all(low.shape[0] == high.shape[1] for low, high in pairwise(linears)):
        return linears
    kinds = list(by_shape.values())
    is_small = len(kinds) <= _MOST_KINDS_OF_LAYER and len(linears) <= _MOST_LAYERS_TO_ORDER
    orders = list(islice(_orders([], kinds), 2)) if is_small else []
    if len(orders) != 1:
        shapes = listing([f"{quoted(it.name)} {it.shape[1]}→{it.shape[0]}" for it in linears])
        raise InputError(f"the layers do not form one chain: {shapes}")
    return orders[0]


def _orders(chain: list[Module], left: list[list[Module]]) -> Iterator[list[Module]]:
    if not any(left):
        yield chain
    for at, alike in enumerate(left):
        if alike and (not chain or chain[-1].shape[0] == alike[0].shape[1]):
            yield from _orders([*chain, alike[0]], [*left[:at], alike[1:], *left[at + 1 :]])


def shaped_by_the_weights(values: dict[str, Any], earlier: Settings) -> dict[str, Any]:
    """If `values` name weights and no widths, adds what the file tells of unset settings."""
    if not values.get("weights") or "hidden" in values:
        return values
    file = read_weights(values["weights"])
    with about(f"weights: {values['weights']}"):
        told = file.shape.settings if file.shape else Modules.of(file.tensors).settings
        if "activation" in values or earlier.activation != SETTINGS["activation"].default:
            told.pop("alpha", None)
        unset = {
            name: it
            for name, it in told.items()
            if getattr(earlier, name) == SETTINGS[name].default
        }
        return SETTINGS.checked(unset) | values
