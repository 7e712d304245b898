"""Sick networks get the right finding, and healthy ones get none, on ten seeds each."""

from tests.support.runs import event, on_seeds, scenario

SEEDS = range(100, 110)
DIGITS = {"source": "digits", "batch_size": 64, "lr": 0.01, "hidden": [32]}
DEEP_SGD = {"source": "digits", "optimizer": "sgd", "lr": 0.05, "hidden": [32] * 4, "steps": 300}
SPIKE = (event(400, lr=0.3), event(430, lr=0.01))

SICK = {
    "rate spike": ("dead_units", scenario(*SPIKE, **DIGITS, steps=600)),
    "negative bias": ("dead_units", scenario(**DEEP_SGD, init_bias=-3)),
    "rate of 1 on the spiral": ("dead_units", scenario(event(300, lr=1), steps=600)),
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
        "saturated",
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
        "diverged",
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
}


def kinds(plan):
    return [[finding.kind for finding in run.findings] for run in on_seeds(plan, SEEDS)]


def test_sick_runs_get_the_right_finding():
    missed = {
        name: sum(kind not in found for found in kinds(plan)) for name, (kind, plan) in SICK.items()
    }
    assert sum(missed.values()) <= 0.05 * len(SICK) * len(SEEDS), missed
    assert max(missed.values()) <= 3, missed


def test_healthy_runs_get_none():
    alarms = {name: [found for found in kinds(plan) if found] for name, plan in HEALTHY.items()}
    assert sum(map(len, alarms.values())) <= 0.05 * len(HEALTHY) * len(SEEDS), alarms
    assert max(map(len, alarms.values())) <= 3, alarms
