"""The engine against the plain NumPy in docs/the-maths.md."""

import re
from pathlib import Path

import numpy as np
import pytest

from acttui.train.batches import RowOrder
from tests.support import runs

PAGE = (Path(__file__).parents[2] / "docs/the-maths.md").read_text("utf-8")
(CODE,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
FUNCTIONS = {"relu": {}, "tanh": {"f": np.tanh, "slope": lambda z: 1 - np.tanh(z) ** 2}}


def layers_of(trainer):
    tensors = runs.tensors(trainer)
    return [[tensors[f"{at}.weight"].T, tensors[f"{at}.bias"]] for at in (0, 2, 4)]


@pytest.mark.parametrize("activation", FUNCTIONS)
def test_the_engine_trains_as_the_page_does(activation):
    page = {}
    exec(CODE, page)
    settings = {
        "source": "digits",
        "hidden": [20, 12],
        "dtype": "float64",
        "activation": activation,
    }
    layers, outcome = layers_of(runs.trainer(**settings)), runs.outcome(**settings, steps=300)
    train = outcome.trainer.data.train
    x, targets, functions = train.x[:, :-1], train.targets, FUNCTIONS[activation]
    rows = RowOrder(len(x), (0,)).read(0, 300 * 32).reshape(300, 32)

    page["train"](layers, [(x[it], targets[it]) for it in rows], **functions)

    for ours, theirs in zip(layers_of(outcome.trainer), layers, strict=True):
        np.testing.assert_allclose(np.vstack(ours), np.vstack(theirs), rtol=0, atol=1e-10)
    logits = page["forward"](layers, x, functions.get("f", page["relu"]))[1][-1]
    assert outcome.result.train_loss == pytest.approx(page["cross_entropy"](logits, targets))
    grads = page["gradients"](layers, x, targets, **functions)
    norms = [np.linalg.norm(weights) for weights, _ in grads[:-1]]
    assert [layer.grad_norm for layer in outcome.result.layers] == pytest.approx(norms)


def test_the_pages_own_example_learns_xor(capsys):
    exec(CODE, {"__name__": "__main__"})
    assert capsys.readouterr().out.startswith("predicted [0 1 1 0] loss 0.00")
