"""Weights from elsewhere, and whole networks through acttui's own files."""

import runpy
from collections import OrderedDict

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import acttui
from acttui.store.reopen import reopen
from acttui.store.runs import find_run
from tests.support import runs
from tests.support.cli import cli
from tests.support.runs import event

FOREIGN = {"source": "digits", "weights": "w.safetensors", "standardize": False, "steps": 0}


def loss_by(torch, forward):
    train = runs.dataset(source="digits", standardize=False).train
    x, targets = torch.tensor(train.x[:, :-1]), torch.tensor(train.targets)
    return torch.nn.functional.cross_entropy(forward(x), targets).item()


@pytest.mark.parametrize(
    "names",
    [
        ["fc1", "fc2", "fc3", "fc4"],
        ["net.2", "net.5", "net.8", "net.11"],
        ["stem", "module.blocks.0.lin", "module.blocks.1.lin", "head"],
    ],
)
def test_other_keys_give_the_widths_and_the_same_outputs(torch, names):
    nn = torch.nn
    linears = [
        nn.Linear(64, 20),
        nn.Linear(20, 20),
        nn.Linear(20, 20, bias=False),
        nn.Linear(20, 10),
    ]
    tensors = {
        f"{name}.{part}": it.numpy()
        for name, linear in zip(names, linears, strict=True)
        for part, it in linear.state_dict().items()
    }
    save_file(tensors, "w.safetensors")
    result = runs.result(**FOREIGN, activation="tanh")
    model = nn.Sequential(*[it for linear in linears for it in (linear, nn.Tanh())][:-1])
    assert [layer.units for layer in result.layers] == [20, 20, 20]
    assert result.train_loss == pytest.approx(loss_by(torch, model), rel=1e-5)


def test_norms_and_bfloat16(torch):
    from safetensors.torch import save_file

    nn = torch.nn
    model = nn.Sequential(
        *(nn.Linear(64, 12), nn.BatchNorm1d(12), nn.ReLU(), nn.Dropout(0.5)),
        *(nn.Linear(12, 9), nn.LayerNorm(9), nn.ReLU(), nn.Linear(9, 10)),
    )
    model(torch.randn(50, 64) * 9)
    save_file(model.bfloat16().state_dict(), "w.safetensors")
    expected = loss_by(torch, model.float().eval())
    assert runs.result(**FOREIGN).train_loss == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("shapes", "said"),
    [
        ({"conv.weight": (4, 1, 3, 3), "fc.weight": (10, 4)}, "'conv' is a convolution"),
        ({"a1.weight": (8, 64), "a2.weight": (10, 7)}, "do not form one chain"),
        ({"a.weight": (8, 64), "up.weight": (8, 8), "down.weight": (8, 8)}, "number their names"),
        ({"0.weight": (8, 64), "2.weight": (8,), "2.bias": (8,), "3.weight": (10, 8)}, "straight"),
        ({"fc1.weight": (8, 64), "norm.weight": (8,), "fc2.weight": (10, 8)}, "RMSNorm"),
        ({"fc1.weight": (8, 784), "fc2.weight": (10, 8)}, "784"),
        ({"fc1.weight": (8, 64), "fc2.weight": (3, 8)}, "(10, 8)"),
    ],
)
def test_what_is_no_mlp_for_this_data_is_refused(shapes, said):
    save_file({key: np.ones(shape, "float32") for key, shape in shapes.items()}, "w.safetensors")
    with pytest.raises(acttui.InputError) as refusal:
        runs.result(**FOREIGN)
    assert said in str(refusal.value)


SNAKE = "z + sin(alpha * z)**2 / alpha"
NETWORKS = {
    "at the start": (
        [],
        {
            "norm": "batch",
            "dropout": 0.2,
            "residual": True,
            "activation": SNAKE,
            "output": "softplus",
        },
    ),
    "switched": (
        [
            event(10, 1, norm="layer", activation="elu(z, alpha) if z < 2 else 2", alpha=0.5),
            event(20, 2, norm="batch", residual=True, activation=SNAKE, learn_alpha=True),
            event(30, 3, activation="prelu", dropout=0.1),
            event(40, output="tanh", schedule="cosine", optimizer="adamw", weight_decay=0.1),
        ],
        {},
    ),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_the_same_through_every_file(torch, name):
    x = np.random.default_rng(0).normal(size=(120, 2)).round(3)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.hypot(*x.T).round(3)})
    frame.to_csv("rows.csv", index=False)
    events, settings = NETWORKS[name]
    saved = runs.saved(*events, source="rows.csv", hidden=[6, 6, 6], steps=200, at=80, **settings)
    result = reopen(saved).caught_up().outcome().result
    assert cli("export", "latest", "--out", "out").status == 0

    predicted = np.array(cli("predict", "latest", "rows.csv").predictions, float)
    assert predicted.std() > 0.05
    from_the_file = cli("predict", "out/model.safetensors", "rows.csv").predictions
    assert np.array(from_the_file, float) == pytest.approx(predicted, abs=1e-5)
    assert runpy.run_path("out/model.py")["predict"](frame) == pytest.approx(predicted, abs=1e-4)
    assert acttui.replay("out/scenario.toml").weights_sha256 == result.weights_sha256
    started = runs.result(source="rows.csv", weights="out/model.safetensors", steps=0)
    assert (started.weights_sha256, started.train_loss) == (
        result.weights_sha256,
        result.train_loss,
    )

    frame.to_csv("more.csv", index=False, lineterminator="\r\n")
    assert cli("resume", "latest", "--data", "more.csv", "--set", "steps=0").status == 0
    assert find_run(None).id != saved.id
    assert np.array(cli("predict", "latest", "rows.csv").predictions, float) == pytest.approx(
        predicted
    )


def test_a_batch_norm_after_the_relu_is_refused_under_any_name(torch):
    nn = torch.nn
    parts = {"fc1": nn.Linear(64, 32), "act": nn.ReLU(), "bn": nn.BatchNorm1d(32)}
    model = nn.Sequential(OrderedDict(parts | {"fc2": nn.Linear(32, 10)}))
    model(torch.randn(50, 64))
    save_file({key: it.numpy() for key, it in model.state_dict().items()}, "w.safetensors")
    with pytest.raises(acttui.InputError, match="seems to come after an activation"):
        runs.result(**FOREIGN)
