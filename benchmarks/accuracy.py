"""Held-out scores with no settings, beside scikit-learn's MLP on the same splits."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from statsmodels import datasets as studies

from acttui.data.catalogue import SHIPPED
from benchmarks.common import row, table
from tests.data.test_sets import FASHION
from tests.support import runs
from tests.support.beside_scikit_learn import mean_scores

SPLITS = range(100, 120)
FASHION_RUNS = {
    "ten epochs of Adam at 0.001": {"epochs": 10, "lr": 0.001},
    "twenty, with batch norm, dropout, AdamW and a cosine": {
        **{"epochs": 20, "norm": "batch", "dropout": 0.2, "schedule": "cosine"},
        **{"optimizer": "adamw", "lr": 0.002, "weight_decay": 0.05},
    },
}


def few_rows():
    for name, target in (("ccard", "AVGEXP"), ("statecrime", "murder"), ("danish_data", "lrm")):
        yield name, getattr(studies, name).load_pandas().data, target
    yield "stackloss", studies.stackloss.load_pandas().data, "STACKLOSS"


def tables():
    """Each with the column to predict."""
    for name in ("iris", "wine", "breast_cancer", "diabetes", "digits"):
        yield name, getattr(datasets, f"load_{name}")(as_frame=True).frame, "target"
    yield "penguins", pd.read_csv(SHIPPED["penguins"].path), "species"
    for name, target, left_out in (
        ("anes96", "vote", []),
        ("modechoice", "choice", ["individual"]),
        ("grunfeld", "invest", []),
        ("engel", "foodexp", []),
        ("cancer", "cancer", []),
    ):
        yield name, getattr(studies, name).load_pandas().data.drop(columns=left_out), target
    schools = studies.star98.load_pandas().data
    above, below = schools.pop("NABOVE"), schools.pop("NBELOW")
    yield "star98", schools.assign(share=above / (above + below)), "share"


def race(title, frames):
    table(title, "table", "rows", "acttui", "scikit-learn", "lead")
    scores = []
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, target in frames:
            path = Path(folder, f"{name}.csv")
            frame.to_csv(path, index=False)
            ours, theirs = 100 * np.array(mean_scores(str(path), SPLITS, target=target))
            scores.append((ours, theirs))
            row(name, f"{len(frame):,}", f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+.1f}")
    return np.mean(scores, 0)


if __name__ == "__main__":
    ours, theirs = race("Test accuracy or R², in points", tables())
    row("mean", "", f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+.1f}")
    race("Regressions on few rows", few_rows())
    if FASHION.is_dir():
        table("Fashion-MNIST's test images, at 256,256", "training", "seeds 0, 1 and 2")
        for name, settings in FASHION_RUNS.items():
            plan = runs.scenario(source=str(FASHION), hidden=[256, 256], batch_size=128, **settings)
            row(name, ", ".join(f"{it.test_accuracy:.1%}" for it in runs.on_seeds(plan, range(3))))
