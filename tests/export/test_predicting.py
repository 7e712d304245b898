"""`acttui predict` and the exported script give the run's own predictions."""

import contextlib
import csv
import io
import json
import random
import runpy
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from acttui.store.reopen import reopen
from acttui.train.measure import trace
from tests.support import runs
from tests.support.cli import cli
from tests.support.runs import table


def script(rows):
    """Its predictions, or None if it refuses."""
    out = io.StringIO()
    with mock.patch("sys.argv", ["model.py", str(rows)]), contextlib.redirect_stdout(out):
        out.reconfigure = lambda **_: None
        try:
            runpy.run_path("model.py", run_name="__main__")
        except SystemExit as refusal:
            assert "acttui predict" in refusal.code
            return None
    return out.getvalue().splitlines()


def trained(source, **settings):
    run = runs.saved(source=source, hidden=[16], lr=0.02, at=300, **settings)
    assert cli("export", "latest", "--script", "model.py", "--force").status == 0
    return run


def last_column(name):
    frame = pd.read_csv(table(name), sep=";" if name == "semi" else ",", skipinitialspace=True)
    return frame, frame.iloc[:, -1].astype(str).tolist()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("zip", {"categorical": ["zip"]}),
        ("floatcode", {"categorical": ["k"]}),
        *((name, {}) for name in ("pad", "nl", "tick", "nlhead", "semi", "dup")),
    ],
)
def test_awkward_tables(torch, name, settings):
    trained(table(name), **settings)
    frame, actual = last_column(name)
    predicted = cli("predict", "latest", table(name)).predictions
    assert np.mean(np.array(predicted) == actual) > 0.95
    assert script(table(name)) == predicted
    assert runpy.run_path("model.py")["predict"](frame) == predicted
    assert cli("predict", "model.safetensors", table(name)).predictions == predicted


def test_new_rows_have_their_own_decimal_mark(torch):
    trained(table("semi_to_comma"), keep="last")
    actual = pd.read_csv(table("semi_to_comma"), sep=";", decimal=",")["y"]
    for predicted in (
        cli("predict", "latest", table("semi_to_comma-new")).predictions,
        script(table("semi_to_comma-new")),
    ):
        assert np.abs(np.array(predicted, float) - actual).max() < 0.1 * actual.std()
    assert script(table("semi_to_comma")) is None
    with pytest.raises(ValueError, match="fraction or thousands"):
        runpy.run_path("model.py")["predict"]([{"x": "1.041", "c": "pink"}])


WORDS = [
    ["red", "Red", "green", "dark blue", "dark  blue."],
    ["02134", "06510", "7030", "10001"],
    ["Sales, retail", 'the "big" one', "two\nlines", "a;b"],
    ["✓", "✗", "é"],
    ["None", "Some", "-"],
    ["3.1", "3.10", "3.9"],
]


def random_table(rng):
    """The file's bytes, its settings, and the plain numbers that tell its rows apart."""
    separator, rows = rng.choice(",,;\t|"), rng.randrange(25, 60)
    mark = rng.choice(".,") if separator != "," or rng.random() < 0.2 else "."
    styles = [*["{:.2f}"] * 6, "{:.0f}", "${:.2f}", "{:.1f}%", "{:.3e}"]

    def numbers(style):
        return [style.format(rng.gauss(50, 30)).replace(".", mark) for _ in range(rows)]

    def with_gaps(cells):
        gap, share = rng.choice(["", "", "NA", "?"]), rng.choice([0, 0, 0.1, 0.6])
        return [gap if at > 1 and rng.random() < share else it for at, it in enumerate(cells)]

    keys = [row + 0.25 for row in range(rows)]
    names = rng.sample(["a", "a", "B b", "Weight\n(kg)", "size, cm", "é", "A"], 5)
    columns, settings = [("key", [str(it).replace(".", mark) for it in keys])], {"categorical": []}
    for name in names[: rng.randrange(1, 5)]:
        if rng.random() < 0.5:
            columns.append((name, with_gaps(numbers(rng.choice(styles)))))
        else:
            words = rng.choice(WORDS)
            columns.append((name, with_gaps([rng.choice(words) for _ in range(rows)])))
            if words[0][0].isdigit():
                settings["categorical"].append(str(len(columns)))
    labels = rng.choice(
        [["no", "yes"], ["-1", "1"], ["007", "010", "200"], ["é", "a, b", "c"], None]
    )
    target = [labels[at % len(labels)] for at in range(rows)] if labels else numbers("{:.2f}")
    target[5] = rng.choice([target[5], ""])
    columns.append(("y", target))

    lines = [list(row) for row in zip(*([name, *cells] for name, cells in columns), strict=True)]
    if rng.random() < 0.15:
        lines, settings["header"] = lines[1:], False
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = rng.choice(["\n", "\r\n"])
    csv.writer(out, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(lines)
    text = rng.choice(["", "", "", "Field survey\n\n"]) + out.getvalue()
    text += rng.choice(["", "", "", "\n\n", "Source: field notes\n"])
    return text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])), settings, keys


def own_predictions(run):
    """By each row's key, from the rows that the run itself holds."""
    session = reopen(run).caught_up()
    fitted = session.data.preprocessing
    x = np.vstack([rows.x for rows in session.data.parts.values()])
    logits = trace(session.outcome().case.network, x).logits
    if fitted.task == "regression":
        predicted = logits[0] * fitted.target_scale + fitted.target_mean
    else:
        chosen = logits.argmax(0) if len(logits) > 1 else (logits[0] > 0).astype(int)
        predicted = [fitted.classes[index] for index in chosen]
    keys = np.round(x[:, 0] * fitted.scale[0] + fitted.mean[0], 2)
    return dict(zip(keys.tolist(), predicted, strict=True))


def same(found, expected):
    if isinstance(expected, str):
        return found == expected
    return float(found) == pytest.approx(expected, rel=1e-5, abs=1e-3)


@pytest.mark.parametrize("with_script", [False, True])
def test_random_tables_row_by_row(with_script, request, long):
    if with_script:
        request.getfixturevalue("torch")
    tries, read_by_script = 3000 if long else 80, 0
    for seed in range(tries):
        contents, settings, keys = random_table(random.Random(f"{seed} {with_script}"))
        Path("t.csv").write_bytes(contents)
        run = runs.saved(source="t.csv", hidden=[8], at=5, **settings)
        own = own_predictions(run)
        if with_script:
            cli("export", "latest", "--script", "model.py", "--force")
            predicted = script("t.csv")
            read_by_script += predicted is not None
        else:
            predicted = cli("predict", "latest", "t.csv").predictions
        if predicted is not None:
            by_key = dict(zip(keys, predicted, strict=True))
            assert len(own) >= len(keys) - 1
            assert all(same(by_key[key], expected) for key, expected in own.items()), seed
        run.remove()
    assert read_by_script > tries / 8 or not with_script


@pytest.fixture
def kites():
    rows = [f"{n},{n % 7}.5,{['silk', 'paper'][n % 2]},{['up', 'down'][n % 2]}" for n in range(60)]
    Path("kites.csv").write_text("\n".join(["id,span,cloth,flight", *rows]))
    runs.saved(source="kites.csv", lr=0.05, at=150)


@pytest.mark.parametrize(
    "text",
    [
        "span,cloth\n1.5,paper\n2.5,silk",
        "Cloth;extra;SPAN\nPaper;x;1,5\nsilk;y;2,5\nTotal;;4",
        "New kites\n\nflight,cloth,span\n,paper,1.5\n,silk,\n\nSource: the shop",
        "7,1.5,paper\n8,2.5,silk",
        "1.5\tpaper\n2.5\tsilk",
        "cloth,span,id\npaper,1.5,1\nsilk,,",
    ],
)
@pytest.mark.usefixtures("kites")
def test_new_rows_as_people_bring_them(text):
    Path("new.csv").write_text(text)
    assert cli("predict", "latest", "new.csv").predictions == ["down", "up"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("span,fabric\n1.5,paper", "'cloth' to predict 'flight', and the file has 'span'"),
        ("width,fabric\n1.5,paper", "trained on 'span', 'cloth'"),
        ("span,cloth\n1.5,paper\nwide,silk", "line 3: 'wide' in column 'span' is not a number"),
        ("span;cloth\n1.500;paper", "fraction or thousands"),
        ("span,cloth\n1e300,paper", "too large"),
        ("span,cloth\n", "no rows"),
    ],
)
@pytest.mark.usefixtures("kites")
def test_new_rows_that_cannot_be_read(text, said):
    Path("new.csv").write_text(text)
    ran = cli("predict", "latest", "new.csv")
    assert (ran.status, ran.out, said in ran.err) == (2, "", True), ran.err


@pytest.mark.usefixtures("kites")
def test_a_new_word_is_pointed_out():
    Path("new.csv").write_text("span,cloth\n1.5,nylon")
    ran = cli("predict", "latest", "new.csv")
    assert (len(ran.predictions), "1 row in no known category ('nylon')" in ran.err) == (1, True)


def test_one_input_and_arrays():
    Path("one.csv").write_text("x\n-1.5\n1")
    predicted = cli("predict", "abs", "one.csv", "--set", "steps=1000").predictions
    assert list(map(float, predicted)) == pytest.approx([1.5, 1], abs=0.03)
    np.savez("new.npz", x=[[0.5, 0.5], [-0.5, 0.5]])
    assert cli("predict", "xor", "new.npz", "--set", "steps=500").predictions == ["0", "1"]


def test_a_class_stays_text_in_a_spreadsheet():
    Path("t.csv").write_text("x,y\n" + "1.5,=1+1\n-1.5,-1\n" * 9)
    assert cli("predict", "t.csv", "t.csv", "--set", "categorical=y").predictions[:2] == [
        "'=1+1",
        "-1",
    ]


def test_weights_bring_their_own_preprocessing():
    frame = pd.read_csv(table("absent-is-na"), keep_default_na=False)
    first = cli(
        "run", table("absent-is-na"), "--set", "data_seed=4", "--save-weights", "w.safetensors"
    )
    assert first.status == 0
    again = runs.result(source=table("absent-is-na"), weights="w.safetensors", steps=0)
    assert again.test_loss == runs.result(source=table("absent-is-na"), data_seed=4).test_loss

    frame[frame.porch != "stone"].iloc[:, ::-1].to_csv("part.csv", index=False)
    other = runs.result(source="part.csv", weights="w.safetensors", steps=0)
    assert other.train_r2 > 0.98
    assert "may include some that the weights were trained on" in other.data.notes[1]


def test_weights_from_elsewhere_must_say_how_to_scale():
    cli("run", "digits", "--steps", 1, "--hidden", 8, "--save-weights", "w.safetensors")
    save_file(load_file("w.safetensors"), "bare.safetensors")
    arguments = "run", "digits", "--steps", 0, "--hidden", 8, "--set", "weights=bare.safetensors"
    asked = cli(*arguments)
    assert (asked.status, "standardize=false" in asked.err) == (2, True)
    assert cli(*arguments, "--set", "standardize=false").status == 0


def test_weights_for_another_task_need_a_refit():
    cli("run", "moons", "--steps", 1, "--save-weights", "w.safetensors")
    arguments = "run", "plane", "--steps", 0, "--set", "weights=w.safetensors"
    assert "refit=true" in cli(*arguments).err
    assert cli(*arguments, "--set", "refit=true").status == 0


def test_a_damaged_card_is_refused():
    cli("run", "moons", "--steps", 1, "--save-weights", "w.safetensors")
    card = {"format": 2, "task": "binary", "classes": ["a"], "columns": [], "features": []}
    card |= {"mean": [0, 0], "scale": [1], "target_mean": 0, "target_scale": 1}
    save_file(load_file("w.safetensors"), "w.safetensors", {"acttui": json.dumps(card)})
    assert "damaged" in cli("run", "moons", "--set", "weights=w.safetensors").err


@pytest.mark.parametrize("text", ["temp\n21,5\n8,1\n", "21,5\n8,1\n"])
def test_one_column_with_decimal_commas(text):
    Path("t.csv").write_text("temp;y\n" + "".join(f"{n},5;{2 * n + 1},0\n" for n in range(40)))
    Path("new.csv").write_text(text)
    predicted = cli("predict", "t.csv", "new.csv", "--set", "steps=500").predictions
    assert list(map(float, predicted)) == pytest.approx([43, 16.2], abs=1)


def test_rows_in_another_shape_or_unit_or_under_other_names():
    images = np.random.default_rng(0).random((20, 6, 4, 3))
    np.savez("d.npz", x=images, y=np.arange(20) % 2)
    np.savez("new.npz", x=images.transpose(0, 3, 1, 2))
    assert "shape (3, 6, 4)" in cli("predict", "d.npz", "new.npz", "--set", "steps=1").err

    rows = "".join(f"{n}%,{n % 7}.5,{n % 5}.5,{'ab'[n % 2]}\n" for n in range(40))
    Path("t.csv").write_text("2019,2020,2021,y\n" + rows)
    runs.saved(source="t.csv", header=True)
    Path("new.csv").write_text("2019,2020,2021\n40,1.5,2.5")
    assert "2019: a value lies" in cli("predict", "latest", "new.csv").err
    Path("new.csv").write_text("2020,2021,2022\n0.4,1.5,2.5")
    assert "trained on '2019'" in cli("predict", "latest", "new.csv").err


@pytest.mark.parametrize(
    "setting", ["target=span", "ignore=cloth", "categorical=span", "task=regression"]
)
@pytest.mark.usefixtures("kites")
def test_training_on_refuses_a_setting_that_the_weights_contradict(setting):
    ran = cli("resume", "--data", "kites.csv", "--set", setting)
    assert (ran.status, "refit=true" in ran.err) == (2, True)


@pytest.mark.usefixtures("kites")
def test_test_rows_that_may_have_been_trained_on_are_always_pointed_out():
    def warns(*arguments):
        return "may include some" in cli(*arguments).out

    assert not warns("resume", "--data", "kites.csv", "--save-weights", "w")
    assert warns("resume", "--data", "kites.csv")
    assert warns("run", "kites.csv", "--hidden", 4, "--steps", 0, "--set", "weights=w")
    runs.saved(source="kites.csv")
    assert warns("resume", "--data", "kites.csv", "--set", "refit=true")
