"""What a formula may use: each operation in NumPy and in PyTorch, beside its derivatives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from acttui.arrays import ZERO, Array
from acttui.net.activations import ACTIVATIONS, Activation
from acttui.net.formula.terms import Term, term


@dataclass(frozen=True)
class Operation:
    compute: Callable[..., Any]
    torch: str
    """Source text, with {0}, {1} and so on for its parts."""
    slopes: Callable[..., tuple[Term | float, ...]] | None
    """From the result y and the parts, ∂y/∂part for each part. None if they are all 0."""
    parts: int = 1
    may_be_steep: bool = False
    """Can a slope be infinite where the value is finite?"""
    last_default: float | None = None


def _power(base: Array, exponent: Array) -> Array:
    """A small whole power by multiplying, which is many times quicker."""
    if exponent.ndim == 0 and (power := exponent.item()) in (2, 3, 4):
        square: Array = base * base
        return square if power == 2 else square * (base if power == 3 else square)
    result: Array = np.power(base, exponent)
    return result


def _erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), x.dtype)


def _truth(compare: np.ufunc, sign: str) -> Operation:
    """1 or 0."""
    return Operation(
        lambda a, b: compare(a, b).astype(a.dtype), f"({{0}} {sign} {{1}}).to(z)", None, 2
    )


def _built_in(activation: Activation, torch: str) -> dict[str, Operation]:
    """One that has no α, with the engine's own value and slope."""

    def value(x: Array) -> Array:
        y = np.empty_like(x)
        activation.value(x, ZERO, y)
        return y

    def slope(x: Array, y: Array) -> Array:
        out = np.empty_like(x)
        activation.slope(x, y, ZERO, out)
        return out

    name = activation.name
    return {
        name: Operation(value, torch, lambda y, x: (Term(f"{name}′", x, y),)),
        f"{name}′": Operation(slope, "", None, 2),
    }


def _of(name: str, *parts: Term | float) -> Term:
    return Term(name, *map(term, parts))


def _extreme_slopes(wins: str) -> Callable[..., tuple[Term, Term]]:
    def slopes(y: Term, a: Term, b: Term) -> tuple[Term, Term]:
        # A tie goes to a constant, so that max(z, 0) has no slope at 0, like ReLU.
        first = _of(f"{wins}=" if a.value is not None else wins, a, b)
        return first, 1 - first

    return slopes


def _leaky_slopes(y: Term, x: Term, leak: Term) -> tuple[Term, Term]:
    right = _of(">", x, 0)
    return right + (1 - right) * leak, _of("min", x, 0)


def _elu_slopes(y: Term, x: Term, scale: Term) -> tuple[Term, Term]:
    right, rise = _of(">", x, 0), _of("exp", _of("min", x, 0))
    return right + (1 - right) * scale * rise, rise - 1


def _with_alpha(name: str) -> Callable[[Array, Array], Array]:
    def value(x: Array, alpha: Array) -> Array:
        y = np.empty(np.broadcast_shapes(x.shape, alpha.shape), x.dtype)
        ACTIVATIONS[name].value(x, alpha, y)
        return y

    return value


_F = "nn.functional"
OPERATORS = {
    "+": Operation(np.add, "({0} + {1})", lambda y, a, b: (1, 1), 2),
    "-": Operation(np.subtract, "({0} - {1})", lambda y, a, b: (1, -1), 2),
    "*": Operation(np.multiply, "({0} * {1})", lambda y, a, b: (b, a), 2),
    "/": Operation(np.divide, "({0} / {1})", lambda y, a, b: (1 / b, -y / b), 2),
    "**": Operation(
        _power,
        "({0} ** {1})",
        lambda y, a, b: (b * a ** (b - 1), _of("×0", _of("log", a), y)),
        2,
        True,
    ),
    "negative": Operation(np.negative, "(-{0})", lambda y, x: (-1,)),
    "<": _truth(np.less, "<"),
    "<=": _truth(np.less_equal, "<="),
    ">": _truth(np.greater, ">"),
    ">=": _truth(np.greater_equal, ">="),
    "==": _truth(np.equal, "=="),
    "!=": _truth(np.not_equal, "!="),
    # A product that is 0 if the second is, even if the first is infinite.
    "×0": Operation(lambda a, b: np.where(b == 0, b, a * b), "", None, 2),
}
FUNCTIONS = {
    "where": Operation(
        lambda test, a, b: np.where(test != 0, a, b),
        "either({0} != 0, lambda z, alpha: {1}, lambda z, alpha: {2}, z, alpha)",
        None,
        3,
    ),
    "max": Operation(np.maximum, "torch.maximum({0}, {1})", _extreme_slopes(">"), 2),
    "min": Operation(np.minimum, "torch.minimum({0}, {1})", _extreme_slopes("<"), 2),
    "abs": Operation(np.abs, "torch.abs({0})", lambda y, x: (_of("sign", x),)),
    "sign": Operation(lambda x: (x > 0).astype(x.dtype) - (x < 0), "torch.sign({0})", None),
    "floor": Operation(np.floor, "torch.floor({0})", None),
    "sqrt": Operation(np.sqrt, "torch.sqrt({0})", lambda y, x: (0.5 / y,), may_be_steep=True),
    "exp": Operation(np.exp, "torch.exp({0})", lambda y, x: (y,)),
    "expm1": Operation(np.expm1, "torch.expm1({0})", lambda y, x: (y + 1,)),
    "log": Operation(np.log, "torch.log({0})", lambda y, x: (1 / x,)),
    "log1p": Operation(np.log1p, "torch.log1p({0})", lambda y, x: (1 / (1 + x),)),
    "sin": Operation(np.sin, "torch.sin({0})", lambda y, x: (_of("cos", x),)),
    "cos": Operation(np.cos, "torch.cos({0})", lambda y, x: (-_of("sin", x),)),
    "tan": Operation(np.tan, "torch.tan({0})", lambda y, x: (1 + y * y,)),
    "atan": Operation(np.arctan, "torch.atan({0})", lambda y, x: (1 / (1 + x * x),)),
    "sinh": Operation(np.sinh, "torch.sinh({0})", lambda y, x: (_of("cosh", x),)),
    "cosh": Operation(np.cosh, "torch.cosh({0})", lambda y, x: (_of("sinh", x),)),
    "asinh": Operation(np.arcsinh, "torch.asinh({0})", lambda y, x: (1 / _of("sqrt", 1 + x * x),)),
    "erf": Operation(
        _erf, "torch.erf({0})", lambda y, x: (2 / math.sqrt(math.pi) * _of("exp", -(x * x)),)
    ),
    "leaky_relu": Operation(
        _with_alpha("leaky_relu"), "leaky_relu({0}, {1})", _leaky_slopes, 2, last_default=0.01
    ),
    "elu": Operation(_with_alpha("elu"), "elu({0}, {1})", _elu_slopes, 2, last_default=1),
}
_EITHER = """def either(test, then, otherwise, *inputs):
    def only(taken, side):  # where it is not taken it may be NaN, which must not reach a gradient
        return side(*(torch.where(taken, it, it.detach()) for it in inputs))

    return torch.where(test, only(test, then), only(~test, otherwise))
"""
TORCH_HELPERS = {
    "where": _EITHER,
    "leaky_relu": "def leaky_relu(x, leak):\n    return torch.where(x > 0, x, leak * x)\n",
    "elu": "def elu(x, a):\n    return torch.where(x > 0, x, a * torch.expm1(x.clamp(max=0)))\n",
}
"""PyTorch's own leaky ReLU and ELU take no tensor for α."""

OPERATIONS = OPERATORS | FUNCTIONS
for _name in ("relu", "selu", "gelu", "silu", "softplus", "mish", "sigmoid", "tanh"):
    _options = ', approximate="tanh"' if _name == "gelu" else ""
    OPERATIONS |= _built_in(ACTIVATIONS[_name], f"{_F}.{_name}({{0}}{_options})")
    FUNCTIONS[_name] = OPERATIONS[_name]
