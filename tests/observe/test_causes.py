"""Runs that fail quietly, or that look like something else, get their true cause."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, log_loss, r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from acttui.protocol.commands import Steer
from acttui.scenario.file import to_toml
from acttui.train.measure import trace
from tests.support import runs
from tests.support.cli import cli
from tests.support.runs import table
from tests.support.setups import DIABETES, INCURABLE, SICK

DIGITS, SGD, RAW = {"source": "digits"}, {"optimizer": "sgd"}, {"standardize": False}
DEEP_SIGMOID = {
    **DIGITS,
    **SGD,
    **{"hidden": [200, 100, 60, 30], "activation": "sigmoid", "init": "normal", "init_gain": 0.1},
}
CASES = [
    ("rate_too_low", DIGITS | SGD | {"lr": 1e-5}),
    (
        "rate_too_low",
        SGD | {"source": "xor4", "hidden": [2], "activation": "sigmoid", "lr": 0.01, "steps": 500},
    ),
    ("rate_too_low", DEEP_SIGMOID),
    ("underfitting", DIGITS | {"hidden": [1]}),
    ("rate_too_high", DIGITS | {"activation": "leaky_relu", "lr": 0.3}),
    ("penalty_too_strong", DIGITS | {"weight_decay": 0.5}),
    (
        "penalty_too_strong",
        SGD | {"activation": "tanh", "hidden": [8, 8], "lr": 0.3, "weight_decay": 10},
    ),
    ("unscaled_inputs", RAW | {"source": table("unscaled")}),
    ("unscaled_inputs", RAW | {"source": table("far-from-zero")}),
    ("unscaled_inputs", RAW | {"source": table("quartic"), "activation": "sigmoid"}),
    ("overfitting", {"source": table("one-huge-target"), "steps": 3000}),
    ("overfitting", {"source": table("rare-and-memorized"), "steps": 3000}),
    *(
        (kind, {"source": table(name)} | length)
        for length in ({}, {"steps": 3000})
        for kind, name in (
            ("not_learning", "noise-labels"),
            ("not_learning", "rare-class"),
            ("outliers", "sentinel-in-train"),
            ("outliers", "sentinel-in-test"),
            ("leak", "copied-target"),
        )
    ),
]


@pytest.mark.parametrize(("kind", "settings"), CASES)
def test_one_cause_is_named_with_one_remedy(kind, settings):
    cause, *symptoms = runs.result(**settings).findings
    assert (cause.kind, cause.symptom_of) == (kind, None)
    assert all((it.symptom_of, it.remedy) == (kind, cause.remedy) for it in symptoms)
    assert cause.remedy
    assert cause.headless_remedy


@pytest.mark.parametrize("name", ["sentinel-in-train", "sentinel-in-test"])
def test_an_outlier_is_placed_by_column_and_line(name):
    lines = ["A title", "", *Path(table(name)).read_text().splitlines()]
    lines.insert(3, "0.5,0.5,")  # a row with no target is dropped
    Path("t.csv").write_text("\n".join(lines))
    (line,) = (at for at, text in enumerate(lines, 1) if "-9999" in text)
    assert f"temp is -9999 on line {line}," in runs.result(source="t.csv").findings[0].message


def test_adam_is_the_first_remedy_for_deep_sigmoids_and_works():
    Path("s.toml").write_text(to_toml(runs.scenario(**DEEP_SIGMOID), Path.cwd()))
    first_remedy = re.search(r"→ (.*?)(;|$)", cli("replay", "s.toml").out, re.MULTILINE)[1]
    options = first_remedy[first_remedy.index("--set") :].split()
    assert "optimizer=adam" in options
    assert cli("replay", "s.toml", "--json", *options).objects[0]["test_accuracy"] > 0.95


@pytest.mark.slow
def test_following_the_advice_mostly_mends_the_run():
    unmended = []
    for name, (_, plan) in SICK.items():
        if name in INCURABLE or plan.events:
            continue
        advice = {}
        for finding in runs.played(plan).findings:
            steps = (step for remedy in finding.remedies for step in remedy.steps)
            advice |= next((step.values for step in steps if isinstance(step, Steer)), {})
        advice.pop("revive", None)
        length = {} if plan.settings.steps is None else {"steps": 1500}
        if runs.played(plan.with_settings(advice | length)).result.findings:
            unmended.append(name)
    assert len(unmended) <= 4, unmended


@pytest.mark.parametrize("seed", range(40))
def test_a_run_that_ends_no_better_than_guessing_says_so(seed):
    rng = np.random.default_rng(seed)
    result = runs.result(
        source=str(rng.choice(["xor", "circle", "penguins", "gauss"])),
        hidden=[int(rng.choice([1, 2, 16]))] * int(rng.integers(4)),
        activation=str(rng.choice(["relu", "sigmoid", "sine", "linear"])),
        optimizer=str(rng.choice(["sgd", "adam"])),
        lr=float(rng.choice([0, 1e-7, 30])),
        init=str(rng.choice(["zeros", "he"])),
        steps=int(rng.choice([3, 80, 400])),
        seed=seed,
    )
    assert result.findings or result.test_accuracy > result.baseline_accuracy


def test_guessing_and_the_per_class_figure_match_scikit_learn():
    done = runs.outcome(source="penguins", steps=8, data_seed=3)
    result, data = done.result, done.trainer.data
    train, test = (rows.targets.argmax(1) for rows in (data.train, data.test))
    predicted = trace(done.case.network, data.test.x).logits.argmax(0)
    dummy = DummyClassifier().fit(data.train.x, train)
    assert result.baseline_accuracy == pytest.approx(dummy.score(data.test.x, test))
    assert done.case.reading.test.guess_loss == pytest.approx(
        log_loss(test, dummy.predict_proba(data.test.x))
    )
    assert result.balanced_accuracy == pytest.approx(balanced_accuracy_score(test, predicted))
    assert result.balanced_accuracy != result.test_accuracy
    printed = cli("run", "--data", table("rare-class")).out
    assert "(guessing 95.0%)" in printed
    assert "mean 50.0%; worst first, 1: 0%, 0: 100%" in printed


def test_the_yardstick_is_a_fit_that_leaves_each_row_out():
    data = runs.dataset(source=DIABETES, dtype="float64", test_fraction=0.7, keep="last")
    x, y = data.train.x[:, :-1], data.train.targets[:, 0]
    predicted = cross_val_predict(Ridge(2.5), x, y, cv=LeaveOneOut())
    assert data.audit.yardstick.method == "a linear fit"
    assert data.audit.yardstick.score == pytest.approx(r2_score(y, predicted), abs=1e-3)


def test_a_step_function_is_blamed_for_its_slope():
    (finding,) = runs.result(activation="1 if z > 0 else 0", steps=50).findings
    assert "the slope of 1 if z > 0 else 0 is 0 on every row" in finding.message


def test_a_decay_that_overshoots_is_blamed_even_near_the_limit_of_float64():
    settings = {"optimizer": "adamw", "lr": 0.02, "weight_decay": 1e30, "dtype": "float64"}
    result = runs.result(norm="layer", steps=20, **settings)
    assert (result.status, result.findings[0].kind) == ("diverged", "penalty_too_strong")
