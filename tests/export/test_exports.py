import csv
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from safetensors import safe_open

from acttui import data
from acttui.export import formats
from acttui.guard import Guard
from acttui.net.activations import ACTIVATIONS
from acttui.train.measure import trace
from tests.support import runs
from tests.support.cli import cli
from tests.support.runs import event

PENGUINS = Path(data.__file__).parent / "shipped/penguins.csv"
HOSTILE = ["[/", "[bold]x", "=1+1", "a\x1b[31mb", '"""; raise SystemExit #$x$']


def hostile_table():
    with Path("hostile.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(HOSTILE)
        table.writerows(
            [n * 0.3, HOSTILE[n % 5], n % 7, n % 3 + 0.5, HOSTILE[n % 4]] for n in range(80)
        )
    return "hostile.csv"


def script_for(done):
    formats.write_exports(done, formats.plan_exports(Guard([]), {"script": Path("model.py")}))
    return runpy.run_path("model.py")


def app_outputs(done):
    """For the training rows, sorted, since the app keeps them shuffled."""
    trainer = done.trainer
    outputs = trainer.head.predict(trace(trainer.network(), trainer.data.train.x).logits).astype(
        float
    )
    if done.result.data.task == "regression":
        return np.sort(outputs[0])
    return np.sort(np.vstack([1 - outputs, outputs]) if len(outputs) == 1 else outputs).T


@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g"])
def test_the_script_predicts_from_raw_rows_as_the_app_does(torch, target):
    done = runs.outcome(
        event(50, 1, activation="prelu"),
        source="penguins",
        target=target,
        test_fraction=0,
        steps=200,
    )
    with PENGUINS.open() as file:
        rows = [row for row in csv.DictReader(file) if row[target] != "NA"]
    found = np.sort(script_for(done)["outputs"](rows).numpy(), 0)
    if target == "body_mass_g":
        fitted = done.trainer.data.preprocessing
        found = (found - fitted.target_mean) / fitted.target_scale
    np.testing.assert_allclose(found, app_outputs(done), atol=1e-5)


def test_the_script_knows_every_activation_and_extra_feature(torch):
    settings = {"source": "moons", "test_fraction": 0}
    done = runs.outcome(
        **settings,
        hidden=[8] * 13,
        activation=list(ACTIVATIONS),
        alpha=0.2,
        features=["sines", "product", "squares"],
        steps=50,
    )
    rows = runs.dataset(**settings, standardize=False, dtype="float64").train.x[:, :-1].tolist()
    np.testing.assert_allclose(
        np.sort(script_for(done)["outputs"](rows).numpy(), 0), app_outputs(done), atol=1e-5
    )


def test_the_script_runs_alone(torch):
    assert cli("export", "penguins", "--set", "steps=500").status == 0
    ran = subprocess.run(
        [sys.executable, "penguins-export/model.py", PENGUINS],
        capture_output=True,
        text=True,
        check=True,
    )
    actual = [line.split(",")[0] for line in PENGUINS.read_text().splitlines()[1:]]
    assert np.mean(np.array(ran.stdout.split()) == actual) > 0.97


def test_users_words_stay_text():
    Path("s.toml").write_text(
        f'title = "$x^$ \\u001b[2J"\nsteps = 5\n[data]\nsource = "{hostile_table()}"'
    )
    ran = cli("replay", "s.toml", "--junit", "report.xml")
    assert "[bold]x" in ran.out
    assert "\x1b" not in ran.out
    assert cli("export", "s.toml", "--out", "out", "--figure", "f.svg").status == 0
    assert "SystemExit" not in Path("out/model.py").read_text("utf-8")
    with safe_open("out/model.safetensors", "numpy") as file:
        card = json.loads(file.metadata()["acttui"])
    assert ([it["name"] for it in card["columns"]], card["classes"]) == (
        HOSTILE,
        sorted(HOSTILE[:4]),
    )
    ElementTree.parse("f.svg")
    assert (
        cli(
            "compare",
            "hostile.csv",
            "--vary",
            "target==1+1",
            "--steps",
            "5",
            "--seeds",
            "1",
            "--csv",
            "c.csv",
        ).status
        == 0
    )
    assert Path("c.csv").read_text().splitlines()[1].startswith("'=1+1,")


def test_metrics_hold_the_figures_of_each_step():
    assert cli("replay", "dead-relu", "--metrics", "m.csv").status == 0
    with Path("m.csv").open() as file:
        rows = {int(row["step"]): row for row in csv.DictReader(file)}
    then = runs.result(
        event(400, lr=0.3), source="digits", hidden=[32], lr=0.01, batch_size=64, steps=430
    )
    assert (float(rows[430]["train_loss"]), int(rows[430]["layer1_dead"])) == (
        then.train_loss,
        then.layers[0].dead,
    )
    assert (rows[400]["change"], min(rows), max(rows)) == ("lr 0.3", 0, 1400)


def test_tensorboard_reads_the_events():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert cli("export", "linear-collapse", "--tensorboard", "events").status == 0
    losses = EventAccumulator("events").Reload().Scalars("train/loss")
    (result,) = cli("replay", "linear-collapse", "--json").objects
    assert (losses[-1].step, losses[-1].value) == (1000, pytest.approx(result["train_loss"]))
    assert cli("export", "linear-collapse", "--tensorboard", "events").status == 2


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_figures(suffix, start):
    assert cli("export", "linear-collapse", "--figure", f"f.{suffix}").status == 0
    assert Path(f"f.{suffix}").read_bytes().startswith(start)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(formats, "find_spec", lambda name: None)
    ran = cli("export", "dead-relu", "--figure", "f.png")
    assert (ran.status, 'pip install ".[figures]"' in ran.err) == (2, True)


def test_a_loss_that_spans_under_a_power_of_ten_has_numbers_on_its_axis():
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        cli("export", "moons", "--set", "steps=15", "--figure", "f.svg")
    assert {"0.4", "0.5"} <= set(re.findall(r">([\d.]+)</text>", Path("f.svg").read_text()))
