"""Loading tables: reading, encoding, splitting and scaling, as whole processes on two cores."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import race, table

PEER = """
import pandas, sys
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
rows = pandas.read_csv(sys.argv[1]).drop(columns=["id", "day"], errors="ignore")
y = rows.pop("y")
train, test = train_test_split(rows, test_size=0.2, stratify=y)
numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
columns = make_column_transformer(
    (numbers, list(rows.select_dtypes("number"))), (OneHotEncoder(), ["town"]), sparse_threshold=0
)
columns.fit_transform(train), columns.transform(test)
"""
OURS = """
import sys
from acttui.scenario.settings import Settings
from acttui.train.sources import load_data
load_data(Settings(source=sys.argv[1]))
"""


def usual_table(rows):
    rng = np.random.default_rng(0)
    numbers, towns = rng.normal(size=(rows, 8)), rng.integers(12, size=rows)
    lines = [
        f"{n},2024-03-{n % 28 + 1:02},town {towns[n]},{'NA' if n % 50 == 0 else n % 70},"
        + ",".join(f"{it:.4f}" for it in numbers[n])
        + f",{'yes' if numbers[n, 0] > 0 else 'no'}\n"
        for n in range(rows)
    ]
    Path(f"{rows}.csv").write_text("id,day,town,age,a,b,c,d,e,f,g,h,y\n" + "".join(lines))
    return f"{rows}.csv"


def wide_table():
    rng, form = np.random.default_rng(0), ",".join(["%.4f"] * 700) + ",town %d,%d"
    cells = np.column_stack([rng.normal(size=(20_000, 700)), rng.integers(10, size=(20_000, 2))])
    header = ",".join([*(f"x{at}" for at in range(700)), "town", "y"])
    np.savetxt("wide.csv", cells, form, header=header, comments="")
    return "wide.csv"


if __name__ == "__main__":
    table("Loading a CSV", "table", "acttui", "pandas and scikit-learn", "ratio")
    for name, make in {
        "4,000 rows of 13 mixed columns": partial(usual_table, 4000),
        "400,000 of those": partial(usual_table, 400_000),
        "20,000 rows of 700 numbers and a word": wide_table,
    }.items():
        file = make()
        race(name, *([sys.executable, "-c", code, file] for code in (OURS, PEER)))
