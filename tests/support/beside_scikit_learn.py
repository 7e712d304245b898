"""A table's held-out score with no settings, and that of scikit-learn's MLP on the same split."""

import warnings

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support import runs


def ours(source, split, **settings):
    result = runs.result(source=source, seed=split, data_seed=split, **settings)
    return result.test_accuracy if result.data.classes else result.test_r2


def theirs(source, split, **settings):
    """It trains on the validation rows too. Its target is scaled, or it would lose by a mile."""
    raw = runs.dataset(
        source=source, data_seed=split, standardize=False, dtype="float64", keep="last", **settings
    )
    model = TransformedTargetRegressor(
        MLPRegressor(random_state=split), transformer=StandardScaler()
    )
    if raw.summary.classes:
        model = MLPClassifier(random_state=split)

    def xy(rows):
        return rows.x[:, :-1], rows.targets.argmax(1) if raw.outputs > 1 else rows.targets[:, 0]

    with warnings.catch_warnings(action="ignore"):
        return make_pipeline(StandardScaler(), model).fit(*xy(raw.train)).score(*xy(raw.test))


def mean_scores(source, splits, **settings):
    return [np.mean([score(source, it, **settings) for it in splits]) for score in (ours, theirs)]
