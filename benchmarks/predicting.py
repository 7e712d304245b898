"""From a CSV of new rows to a CSV of predictions, and saving and reopening a run."""

import sys
from functools import partial

from acttui.store.reopen import reopen
from acttui.store.saver import Saver
from benchmarks.common import command_seconds, in_turn, network, row, seconds, table
from benchmarks.tables import usual_table
from tests.support import runs

FIT = """
import joblib, pandas, sys
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
rows = pandas.read_csv(sys.argv[1])
numbers = make_pipeline(SimpleImputer(), StandardScaler())
columns = make_column_transformer((numbers, ["age", *"abcdefgh"]), (OneHotEncoder(), ["town"]))
joblib.dump(make_pipeline(columns, MLPClassifier((32, 32))).fit(rows, rows.y), "model.joblib")
"""
PREDICT = """
import joblib, pandas, sys
model = joblib.load("model.joblib")
chances = model.predict_proba(pandas.read_csv(sys.argv[1]))
answers = {"prediction": model.classes_[chances.argmax(1)], "probability": chances.max(1).round(4)}
pandas.DataFrame(answers).to_csv(sys.stdout, index=False)
"""


def python(*arguments):
    return partial(command_seconds, sys.executable, *arguments)


training = usual_table(2000)
python("-m", "acttui", "export", training, "--script", "model.py")()
python("-c", FIT, training)()
names = ("`acttui predict`", "pandas and scikit-learn", "the exported script")
table("Predicting, as whole processes", "rows", *names, "against pandas and scikit-learn")
for rows in (300, 50_000, 500_000):
    new = usual_table(rows)
    commands = [
        python("-m", "acttui", "predict", "model.safetensors", new),
        python("-c", PREDICT, new),
        python("model.py", new),
    ]
    times = [*in_turn(dict(zip(names, commands, strict=True)), 3).values()]
    row(f"{rows:,}", *(f"{it:.2f} s" for it in times), f"{times[1] / times[0]:.2f}×")

table("Saving", "network", "first save, with its data", "a later save", "reopening")
for name in ("small", "wide"):
    run = runs.branching(**network(name))
    saver, times = Saver(run), []
    for step in (100, 200):
        runs.go_to(run, step)
        times.append(seconds(saver.save_all, run.cursor.position))
    row(name, *(f"{it:.3f} s" for it in (*times, seconds(reopen, saver.run))))
