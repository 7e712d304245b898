"""Activations as formulas in z, whether a program calls one function or spells it out.

A formula is noted as the program computes it, and is then tried on a grid of our own. So any
activation gets its exact curve, and none of the program's code is run a second time.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

LONGEST = 40


class Formula(NamedTuple):
    function: Any
    arguments: tuple[Any, ...]
    """Formulas and constants."""
    options: tuple[tuple[str, Any], ...]
    bends: bool
    length: int

    def of(self, z: Tensor) -> Tensor:
        if self.function is None:
            return z.clone()  # the function that takes it may work in place
        arguments = [it.of(z) if isinstance(it, Formula) else it for it in self.arguments]
        if self.arguments and not isinstance(self.arguments[0], Formula):
            arguments = [z.new_tensor(it) if isinstance(it, float) else it for it in arguments]
        result: Tensor = self.function(*arguments, **dict(self.options))
        return result


Z = Formula(None, (), (), bends=False, length=0)

# What a site can be switched to. Each takes z and α.
SWAPS: dict[str, Callable[[Tensor, float], Tensor]] = {
    "relu": lambda z, _: F.relu(z),
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "selu": lambda z, _: F.selu(z),
    "gelu": lambda z, _: F.gelu(z),
    "silu": lambda z, _: F.silu(z),
    "softplus": lambda z, _: F.softplus(z),
    "mish": lambda z, _: F.mish(z),
    "sigmoid": lambda z, _: z.sigmoid(),
    "tanh": lambda z, _: z.tanh(),
}
_KNOWN = SWAPS | {
    "relu6": lambda z, _: F.relu6(z),
    "relu²": lambda z, _: F.relu(z) ** 2,
    "quick_gelu": lambda z, _: z * torch.sigmoid(1.702 * z),
    "hardswish": lambda z, _: F.hardswish(z),
    "hardsigmoid": lambda z, _: F.hardsigmoid(z),
    "hardtanh": lambda z, _: F.hardtanh(z),
    "softsign": lambda z, _: F.softsign(z),
    "sine": lambda z, _: z.sin(),
}
_TOLERANCE = 1e-3  # GELU's two forms are within half of this


def swap_formula(name: str, alpha: float) -> Formula:
    return Formula(SWAPS[name], (Z, alpha), (), bends=True, length=1)


@cache
def grid() -> Tensor:
    """Dense round zero, which it holds, and out to ±5,500."""
    return torch.arange(-800, 801, dtype=torch.float64, device="cpu").div(80).sinh().div(2)


def curve(formula: Formula) -> Tensor:
    return formula.of(grid())


@lru_cache(1024)
def recognize(formula: Formula) -> tuple[str, float | None] | None:
    """Its usual name and its α, if it has such a name."""
    z = torch.arange(-32, 33, dtype=torch.float64, device="cpu").div(4)
    try:
        y = formula.of(z).double()
    except Exception:  # it needs more than a plain row of numbers
        return None
    left = float(y[0])
    alphas = {"leaky_relu": left / -8, "elu": left / float(z[0].expm1())}
    for name, function in _KNOWN.items():
        alpha = alphas.get(name)
        if float((function(z, alpha or 0) - y).abs().max()) < _TOLERANCE:
            return name, None if alpha is None else float(f"{alpha:.6g}")
    return None
