"""Sick setups, each with its cause, and healthy ones."""

import atexit
import shutil
import tempfile
from pathlib import Path

from sklearn import datasets

from tests.support.runs import event, scenario, table

_FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, _FOLDER)


def as_csv(name, frame):
    frame.to_csv(_FOLDER / f"{name}.csv", index=False)
    return str(_FOLDER / f"{name}.csv")


_diabetes = datasets.load_diabetes(as_frame=True, scaled=False).frame
_progress = _diabetes.target
WINE = as_csv("wine", datasets.load_wine(as_frame=True).frame)
DIABETES = as_csv("diabetes", _diabetes)
DIABETES_TWICE = as_csv("twice", _diabetes.assign(s6=_progress / 18))
DIABETES_WITH_A_SENTINEL = as_csv(
    "sentinel", _diabetes.assign(target=_progress.mask(_progress.index % 150 == 7, 99999))
)

RAW = {"standardize": False, "steps": 600}
DIGITS = {"source": "digits", "batch_size": 64, "lr": 0.01, "hidden": [32]}
DEEP_SGD = {"source": "digits", "optimizer": "sgd", "lr": 0.05, "hidden": [32] * 4, "steps": 300}
SPIKE = (event(400, lr=0.3), event(430, lr=0.01))

SICK = {
    "rate spike": ("dead_units", scenario(*SPIKE, **DIGITS, steps=600)),
    "negative bias": ("dead_units", scenario(**DEEP_SGD, init_bias=-3)),
    "rate of 1 on the spiral": ("rate_too_high", scenario(event(300, lr=1), steps=600)),
    "leaky after the spike": (
        "inactive_units",
        scenario(*SPIKE, event(430, activation="leaky_relu", alpha=0.1), **DIGITS, steps=500),
    ),
    "leaky with a negative bias": (
        "inactive_units",
        scenario(**DEEP_SGD, activation="leaky_relu", init_bias=-3),
    ),
    "huge tanh weights": (
        "saturated",
        scenario(**DEEP_SGD, activation="tanh", init="normal", init_gain=5),
    ),
    "sigmoid at a rate of 1": (
        "rate_too_high",
        scenario(**DIGITS | {"lr": 1, "hidden": [32, 32]}, activation="sigmoid", steps=300),
    ),
    "eight sigmoids": (
        "vanishing_gradient",
        scenario(**DEEP_SGD | {"hidden": [32] * 8}, activation="sigmoid", init="xavier"),
    ),
    "tiny weights": ("vanishing_gradient", scenario(**DEEP_SGD, init="normal", init_gain=0.01)),
    "Xavier at 30 layers": (
        "vanishing_gradient",
        scenario(
            source="circle", hidden=[32] * 29, init="xavier", optimizer="sgd", lr=0.01, steps=120
        ),
    ),
    "huge ReLU weights": (
        "exploding_gradient",
        scenario(source="digits", hidden=[32] * 8, init="normal", steps=20),
    ),
    "linear XOR": ("linear_collapse", scenario(source="xor", activation="linear", steps=200)),
    "leaky with α of 1": ("linear_collapse", scenario(activation="leaky_relu", alpha=1, steps=200)),
    "zeros under sigmoid": (
        "symmetric_units",
        scenario(source="moons", hidden=[8], activation="sigmoid", init="zeros", steps=300),
    ),
    "zeros under ReLU": ("symmetric_units", scenario(**DEEP_SGD, init="zeros")),
    "regression at a rate of 5": (
        "rate_too_high",
        scenario(
            source="sine",
            hidden=[8],
            activation="tanh",
            optimizer="sgd",
            lr=5,
            batch_size=1,
            steps=500,
        ),
    ),
    "memorised noise": (
        "overfitting",
        scenario(
            source="moons",
            samples=120,
            noise=0.45,
            test_fraction=0.5,
            hidden=[48, 48],
            lr=0.01,
            steps=1500,
        ),
    ),
    "SGD at 1e-5": ("rate_too_low", scenario(source="digits", optimizer="sgd", lr=1e-5)),
    "Adam at 1e-6": ("rate_too_low", scenario(source="bumps", lr=1e-6, steps=800)),
    "slow momentum": ("rate_too_low", scenario(source="circle", optimizer="momentum", lr=1e-5)),
    "leaky at 0.3": ("rate_too_high", scenario(source="digits", activation="leaky_relu", lr=0.3)),
    "RMSProp at 0.5": ("rate_too_high", scenario(source="bumps", optimizer="rmsprop", lr=0.5)),
    "endless warm-up": ("rate_too_low", scenario(source="digits", warmup=10**6, steps=600)),
    "a schedule that is over": (
        "rate_too_low",
        scenario(source="digits", schedule="cosine", schedule_steps=2, steps=600),
    ),
    "clipped to nothing": ("rate_too_low", scenario(**DEEP_SGD, clip_norm=1e-6)),
    "dropout of 0.95": ("penalty_too_strong", scenario(source="digits", dropout=0.95, steps=600)),
    "batch norm on two rows": (
        "underfitting",
        scenario(source="digits", norm="batch", batch_size=2, steps=600),
    ),
    "a sigmoid on the output": ("wrong_head", scenario(source="sine", output="sigmoid", steps=600)),
    "L2 of 0.5": ("penalty_too_strong", scenario(source="digits", weight_decay=0.5, steps=1000)),
    "L1 of 0.1": ("penalty_too_strong", scenario(source="circle", l1=0.1, steps=1000)),
    "L2 on the sine": ("penalty_too_strong", scenario(source="sine", weight_decay=0.3)),
    "one unit for digits": ("underfitting", scenario(source="digits", hidden=[1])),
    "three units for the spiral": (
        "underfitting",
        scenario(hidden=[3], activation="tanh", lr=0.01),
    ),
    "a line through the circle": ("underfitting", scenario(source="circle", hidden=[], steps=1000)),
    "raw wine under SGD": (
        "unscaled_inputs",
        scenario(source=WINE, **RAW, optimizer="sgd", lr=0.01),
    ),
    "raw penguins": (
        "unscaled_inputs",
        scenario(source="penguins", **RAW, activation="tanh", optimizer="sgd", lr=0.01),
    ),
    "far from zero": ("unscaled_inputs", scenario(source=table("far-from-zero"), **RAW)),
    "labels that are noise": ("not_learning", scenario(source=table("noise-labels"))),
    "a rare class and no clue": ("not_learning", scenario(source=table("rare-class"))),
    "values that are noise": (
        "not_learning",
        scenario(source="plane", noise=50, samples=2000, steps=1000),
    ),
    "a sentinel among the inputs": ("outliers", scenario(source=table("sentinel-in-train"))),
    "a sentinel among the test rows": ("outliers", scenario(source=table("sentinel-in-test"))),
    "a sentinel for a target": ("outliers", scenario(source=DIABETES_WITH_A_SENTINEL)),
    "a copy of the class": ("leak", scenario(source=table("copied-target"))),
    "the value in other units": ("leak", scenario(source=DIABETES_TWICE)),
    "diabetes for too long": ("overfitting", scenario(source=DIABETES, steps=3000)),
    "a low rate and a penalty": (
        "rate_too_low",
        scenario(source="moons", lr=1e-6, weight_decay=1, steps=500),
    ),
    "a high rate and a penalty": (
        "rate_too_high",
        scenario(source="digits", lr=1, l1=0.1, steps=500),
    ),
    "a low rate and no bend": (
        "rate_too_low",
        scenario(source="xor", lr=1e-6, activation="linear", steps=500),
    ),
    "a penalty and one unit": (
        "penalty_too_strong",
        scenario(source="digits", hidden=[1], weight_decay=1, steps=1000),
    ),
    "zeros and a low rate": (
        "symmetric_units",
        scenario(source="moons", init="zeros", lr=1e-5, steps=500),
    ),
    "raw and a high rate": ("unscaled_inputs", scenario(source=WINE, **RAW, lr=0.5)),
}
INCURABLE = {
    "labels that are noise",
    "a rare class and no clue",
    "values that are noise",
    "a copy of the class",
}

HEALTHY = {
    "defaults": scenario(steps=1500),
    "untrained": scenario(steps=0),
    "early on the spiral's plateau": scenario(steps=200),
    "digits": scenario(**DIGITS, steps=600),
    "digits with many dead": scenario(**DIGITS | {"hidden": [32] * 3, "lr": 0.02}, steps=600),
    "eight tanh layers": scenario(
        **DEEP_SGD | {"hidden": [32] * 8}, activation="tanh", init="xavier"
    ),
    "one sigmoid layer": scenario(**DIGITS, activation="sigmoid", steps=800),
    "He at 30 layers": scenario(
        source="circle", hidden=[32] * 29, optimizer="sgd", lr=0.01, steps=150
    ),
    "SELU": scenario(**DEEP_SGD | {"lr": 0.02}, activation="selu", init="lecun"),
    "ELU on moons": scenario(source="moons", activation="elu", steps=800),
    "PReLU on XOR": scenario(source="xor", hidden=[8], activation="prelu", lr=0.01, steps=800),
    "tanh fits the sine": scenario(source="sine", activation="tanh", lr=0.01, steps=1000),
    "GELU on bumps": scenario(source="bumps", activation="gelu", steps=800),
    "a plane": scenario(source="plane", steps=500),
    "classes that overlap": scenario(source="gauss", noise=0.6, hidden=[8], steps=1500),
    "penguins": scenario(source="penguins", steps=800),
    "no hidden layer": scenario(source="gauss", hidden=[], steps=500),
    "wine, as it comes": scenario(source=WINE),
    "diabetes, as it comes": scenario(source=DIABETES),
    "a small noisy table": scenario(source=table("small-noisy")),
    "raw digits": scenario(source="digits", standardize=False, steps=1000),
    "a mild penalty": scenario(source="digits", weight_decay=0.001, steps=1000),
    "SGD at 0.5": scenario(source="moons", activation="tanh", optimizer="sgd", lr=0.5, steps=1000),
    "Adam at 0.0003": scenario(source="digits", lr=0.0003),
    "noise, and all rows at once": scenario(
        source="gauss", noise=0.8, hidden=[4], optimizer="sgd", lr=0.03, batch_size=0, steps=1500
    ),
}
