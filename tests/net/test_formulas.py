"""Activations that are typed as formulas."""

import random
import re
import time
from pathlib import Path

import numpy as np
import pytest

from acttui.errors import InputError
from acttui.net.formula.activation import default_alpha, formula_activation
from acttui.scenario.settings import SETTINGS
from tests.support import runs
from tests.support.cli import cli

OF_ONE = [
    *("abs", "exp", "expm1", "sin", "cos", "atan", "sinh", "cosh", "asinh", "erf", "tanh"),
    *("sigmoid", "relu", "selu", "gelu", "silu", "softplus", "mish", "elu", "leaky_relu"),
]
FORMS = [
    *("({} + {})", "({} - {})", "({} * {})", "({} / (1 + ({})**2))", "(-{})", "({})**3"),
    *("max({}, {})", "min({}, {})", "where({} > {}, {}, {})", "clip({}, -1, 2)", "tan(tanh({}))"),
    *("log(1 + ({})**2)", "log1p(abs({}))", "sqrt(2 + sin({}))", "(2 + cos({}))**tanh({})"),
    *("elu({}, {})", "leaky_relu({}, {})", "(sign({}) * {})", "(floor({}) + {})"),
]


def random_formula(rng, depth):
    if not depth:
        return rng.choice(["z", "z", "(z - 0.3)", "alpha", f"{rng.uniform(0.1, 2):.2f}"])
    form = rng.choice([*FORMS, *(f"{name}({{}})" for name in OF_ONE)])
    return form.format(*(random_formula(rng, rng.randrange(depth)) for _ in range(4)))


def by_autograd(torch, text, z, alpha):
    """Python itself reads the test's own formula, with PyTorch's functions under its names."""
    functional = torch.nn.functional
    names = {name: getattr(torch, name, None) for name in re.findall(r"[a-z]\w+", text)}
    names |= {name: getattr(functional, name) for name in ("silu", "softplus", "mish")}
    names |= {
        "max": torch.maximum,
        "min": torch.minimum,
        "gelu": lambda x: functional.gelu(x, approximate="tanh"),
        "elu": lambda x, a=1: torch.where(x > 0, x, a * torch.expm1(x.clamp(max=0))),
        "leaky_relu": lambda x, a=0.01: torch.where(x > 0, x, a * x),
        "number": lambda value: torch.tensor(value, dtype=torch.float64),
        "z": torch.tensor(z, requires_grad=True),
        "alpha": torch.tensor(np.full_like(z, alpha), requires_grad=True),
    }
    y = eval(re.sub(r"\d+\.\d+", r"number(\g<0>)", text), names) + 0 * names["z"] * names["alpha"]
    y.sum().backward()
    return y.detach().numpy(), names["z"].grad.numpy(), names["alpha"].grad.numpy()


def test_random_formulas_have_autograds_slopes_and_export_the_same_values(torch):
    rng, z, checked = random.Random(0), np.random.default_rng(0).normal(size=40), 0
    while checked < 400:
        text, alpha = random_formula(rng, 4), rng.uniform(0.2, 1.5)
        try:
            function = formula_activation(text, default_alpha(text) and alpha, True)
        except InputError:
            continue
        y, slope, alpha_slope = by_autograd(torch, text, z, alpha)
        if max(np.abs(y).max(), np.abs(slope).max()) > 1e6:
            continue
        ours = [*function.curve(z, alpha), 0]
        if function.alpha:
            ours[2] = function.alpha.slope(z, np.array(alpha))
        for own, theirs in zip(ours, (y, slope, alpha_slope), strict=True):
            np.testing.assert_allclose(own + 0 * z, theirs, rtol=1e-7, atol=1e-7, err_msg=text)
        script = {"torch": torch, "nn": torch.nn}
        exec(f"{function.torch_class}\nf = {function.torch.format(alpha=alpha)}", script)
        exported = script["f"].double()
        exported.load_state_dict(
            {key: torch.tensor([alpha], dtype=torch.float64) for key in exported.state_dict()}
        )
        np.testing.assert_allclose(exported(torch.tensor(z)).detach(), y, 1e-7, 1e-7, err_msg=text)
        checked += 1


@pytest.mark.parametrize(
    ("text", "dies", "saturates"),
    [
        ("max(z, 0)**2", True, False),
        ("sqrt(max(z, 0))", True, False),
        ("z if z > 0 else 0.01 * z", False, False),
        ("z / (1 + abs(z))", False, True),
        ("relu(z + 1)", True, False),
        ("sigmoid(max(z, 0))", True, True),
        ("tanh(4 * z)", False, True),
        ("z * sigmoid(1.702 * z)", False, True),
        ("z + sin(alpha * z)**2 / alpha", False, False),
    ],
)
def test_unit_states_follow_from_the_shape(text, dies, saturates):
    plain = {"source": "moons", "hidden": [8], "activation": text, "steps": 0, "init_gain": 0.1}
    left, right = (runs.result(**plain, init_bias=bias).layers[0] for bias in (-15, 15))
    assert left.dead == (8 if dies else 0)
    assert max(left.saturated, right.saturated) == (8 if saturates else 0)
    assert right.dead == 0


@pytest.mark.parametrize(
    ("text", "bias"), [("relu(z - 1)", 0.5), ("min(z, 0)", 8), ("clip(z, 0, 6)", 9), ("sign(z)", 0)]
)
def test_a_unit_is_dead_wherever_its_slope_is_zero(text, bias):
    plain = {"source": "moons", "hidden": [8], "steps": 0, "init_gain": 0.05}
    layer = runs.result(**plain, activation=text, init_bias=bias).layers[0]
    assert (layer.dead, layer.grad_norm) == (8, 0)


def test_the_side_that_is_not_taken_leaves_the_exported_gradient_finite(torch):
    function = formula_activation("z if z > 0 else log(1 - z) * alpha", 1.0, True)
    script = {"torch": torch, "nn": torch.nn}
    exec(f"{function.torch_class}\nf = {function.torch.format(alpha=1.0)}", script)
    script["f"](torch.tensor([-1.0, 5.0])).sum().backward()
    assert script["f"].weight.grad.item() == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("z ^ 2", "write a power with ** (at character 3, z »^« 2)"),
        ("2z", "something is missing"),
        ("x + 1", "a formula is in z and alpha (at character 1, »x« + 1)"),
        ("sigmod(z)", "did you mean 'sigmoid'"),
        ("z + log(z)", "not finite at z = 0 (at character 5, z + »log(z)«)"),
        ("1 / (z - 0.123)", "no bound near z = 0.123"),
        ("tan(z)", "1.57"),
        ("1 / z", "not finite at z = 0"),
        ("sqrt(abs(z)) + sqrt(z + 1)", "»sqrt(z + 1)«"),
        ("z * 9**9**9**9", "not a finite number"),
        ("3 + 4", "must depend on z"),
        ("max(z)", "takes 2 values"),
        ("np.exp(z)", "write just exp"),
        ("__import__('os').system('touch ran')", "has no meaning here"),
        ("open(z)", "unknown function"),
        ("(lambda: z)()", "only numbers"),
        ("z.real", "only numbers"),
        ("(" * 140 + "z" + ")" * 140 + " +", "at character"),
        ("-" * 200 + "z", "nested too deeply"),
        ("z + " * 10_000 + "z", "the limit is 300"),
    ],
    ids=lambda it: it[:30],
)
def test_a_wrong_one_gets_a_message_that_points_at_the_place(text, said):
    ran = cli("run", f"--activation={text}", "--steps", 1)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert said in ran.err
    assert not Path("ran").exists()


@pytest.mark.parametrize("text", ["z", "-z", "z-1", "z-alpha"])
def test_a_short_formula_is_not_taken_for_a_name(text):
    assert runs.result(activation=text, steps=0).layers[0].activation == text


def test_formulas_are_told_from_lists_and_from_other_settings():
    typed = SETTINGS.parse_line("activation=z if z >= 0 else max(z, -1), relu lr=0.1")
    assert typed == {"activation": ("z if z >= 0 else max(z, -1)", "relu"), "lr": 0.1}
    ran = cli(
        "compare",
        "moons",
        "--vary",
        "activation=relu,max(z, 0)",
        "--seeds",
        2,
        "--json",
        "--steps",
        30,
    )
    assert ran.status == 0, ran.err
    hashes = re.findall(r'"weights_sha256": ?"(\w+)"', ran.out)
    assert (len(hashes), len(set(hashes))) == (4, 2)


PIECES = [
    *"z+-*/(),.01 <>=!α−π·[]{}:;@%&|~\0\n²ｚ\u202e\ud800",
    *(
        "**",
        " if ",
        " else ",
        " and ",
        " or ",
        " not ",
        " for ",
        " in ",
        "lambda",
        "alpha",
        "await",
    ),
    *(
        "1e308",
        "1e-320",
        "1e38",
        "0x1f",
        "1j",
        "9" * 40,
        "True",
        "None",
        "*z",
        "z=",
        "max(",
        "log(",
    ),
]


def mangled(rng):
    text = random_formula(rng, rng.randrange(5))
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(PIECES) + text[at + rng.randrange(3) :]
    return text


def test_a_mangled_one_is_refused_in_a_line_or_else_works(long):
    rng, end = random.Random(0), time.monotonic() + 600 * long
    tried = 0
    while (tried := tried + 1) < 1500 or time.monotonic() < end:
        text = mangled(rng)
        try:
            function = formula_activation(text, default_alpha(text), True)
        except InputError as error:
            assert len(str(error)) < 400, text
            assert str(error).isprintable(), text
            continue
        compile(function.torch_class, "model.py", "exec")
        for dtype in (np.float32, np.float64):
            y, slope = function.curve(np.linspace(-3, 3, 24, dtype=dtype).reshape(2, 3, 4), 1)
        assert np.isfinite(function.curve(np.linspace(-3, 3, 7), 1)).all(), text
        assert y.shape == slope.shape == (2, 3, 4)
