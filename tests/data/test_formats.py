"""Each format gives what the same table gives as a CSV file."""

import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import acttui
from acttui import InputError
from acttui.data.formats import limits, opening
from tests.support import runs
from tests.support.cli import cli

_rng = np.random.default_rng(0)
KITES = pd.DataFrame(
    {
        "span": _rng.normal(4, 1, 60).round(2),
        "tail": _rng.integers(0, 9, 60),
        "cloth": _rng.choice(["silk", "rip stop", "paper, waxed"], 60),
        "made": [date(2024, 1, 1 + at % 28) for at in range(60)],
        "flies": _rng.choice(["no", "yes"], 60),
    }
)
KITES.loc[5, "span"] = np.nan


def load(name, **settings):
    return runs.dataset(source=name, keep="last", **settings)


def clean(frame=KITES):
    frame.to_csv("clean.csv", index=False)
    return load("clean.csv")


def with_white_space(gap):
    def write(path):
        cells = (
            KITES.astype(str).fillna("?").replace("nan", "?").assign(cloth='"' + KITES.cloth + '"')
        )
        rows = [list(KITES), *cells.to_numpy().tolist()]
        Path(path).write_text("".join(f"  {gap(at).join(row)} \n" for at, row in enumerate(rows)))

    return write


def as_arff(path):
    head = (
        "% kites\n@RELATION kites\n@attribute span real\n@attribute 'tail' integer\n"
        "@attribute cloth {silk,'rip stop','paper, waxed'}\n@attribute made date \"yyyy-MM-dd\"\n"
        "@attribute flies {no,yes}\n\n@data\n% the rows\n"
    )
    Path(path).write_text(
        head
        + KITES.to_csv(index=False, header=False, na_rep="?", quotechar="'").replace(
            "rip stop", "'rip stop'"
        )
    )


def zipped(path, **files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)


def as_a_download(path):
    files = {"kites/train.csv": KITES, "kites/test.csv": KITES[:9].drop(columns="flies")}
    others = {
        "README.txt": "Kites, all sorts",
        "__MACOSX/._train.csv": "\0",
        "sample_submission.csv": "a,b",
    }
    zipped(path, **{name: it.to_csv(index=False) for name, it in files.items()}, **others)


def as_a_report(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Kites", "by cloth"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        KITES.to_excel(book, sheet_name="Rows", index=False, startrow=3, startcol=1)
        book.sheets["Rows"]["B1"] = "Kites of 2024"


WRITERS = {
    "spaces.data": with_white_space(lambda at: " " * (1 + at % 3)),
    "doubled-tabs.txt": with_white_space(lambda at: "\t" * (1 + (at % 9 == 8))),
    "kites.xlsx": lambda path: KITES.to_excel(path, index=False),
    "report.xlsx": as_a_report,
    "kites.parquet": lambda path: KITES.set_index(KITES.index * 3 % 61).to_parquet(path),
    "kites.arff": as_arff,
    "kites.zip": as_a_download,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_trains_and_predicts_as_the_csv_does(name):
    WRITERS[name](name)
    assert load(name).sha256 == clean().sha256
    runs.saved(source="clean.csv", at=50)
    choice = ["--set", "table=train.csv"] if name.endswith(".zip") else []
    ran = cli("predict", "latest", name, *choice)
    assert ran.out == cli("predict", "latest", "clean.csv").out


def test_spaces_and_then_a_tab():
    rows = [f'{a}   {b}\t"kite model {at}"' for at, (a, b) in enumerate(_rng.normal(size=(30, 2)))]
    Path("t.data").write_text("\n".join(rows))
    uses = [it.use for it in load("t.data", target="1").summary.columns]
    assert uses == ["target", "number", "left out"]


def test_spaces_inside_the_cells_of_a_tsv_part_nothing():
    rows = [
        f"{at % 3 + 1} {at:03}\tNew {'York' if at % 2 else 'Delhi'}\t{at % 2}" for at in range(30)
    ]
    Path("t.tsv").write_text("\n".join(rows))
    assert len(load("t.tsv").summary.columns) == 3


def test_a_zip_as_pandas_writes_it():
    KITES.to_csv("kites.zip", index=False)
    assert load("kites.zip").sha256 == clean(KITES).sha256


def test_among_several_tables_it_says_which_it_took_or_asks():
    as_a_download("kites.zip")
    assert "read from 'kites/train.csv'" in cli("run", "kites.zip", "--steps", 1).out
    assert "test.csv" in cli("predict", "kites.zip", "kites.zip").err
    with pd.ExcelWriter("two.xlsx") as book:
        for name, rows in (("Red", KITES[:25]), ("White", KITES[25:])):
            rows.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="'Red', 'White' with --set table=NAME"):
        load("two.xlsx")
    assert load("two.xlsx", table="white").sha256 == clean(KITES[25:]).sha256


def test_a_message_names_the_line_of_an_arff_file_and_the_row_of_a_sheet():
    as_arff("t.arff")
    Path("t.arff").write_text(Path("t.arff").read_text() + "\n% last\ninf,1,silk,2024-01-01,no\n")
    with pytest.raises(InputError, match="line 73"):
        load("t.arff")
    as_a_report("t.xlsx")
    book = openpyxl.load_workbook("t.xlsx")
    book["Rows"]["B20"] = "wide"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="line 20: 'wide'"):
        load("t.xlsx")


def test_what_a_format_says_of_its_columns_holds():
    frame = KITES.assign(tail=KITES["tail"].astype(str).astype("category"), knots=[[1, 2]] * 60)
    frame.to_parquet("t.parquet")
    columns = {it.name: it for it in load("t.parquet", target="flies").summary.columns}
    assert (columns["tail"].use, columns["knots"].note) == (
        "categories",
        "lists or other nested values",
    )


def test_the_limits_hold_for_what_is_unpacked(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save("far.xlsx")
    with pytest.raises(InputError, match=r"limit of .* cells"):
        load("far.xlsx")
    rows = pd.DataFrame({"a": ["long " * 200] * 2000, "b": 1})
    zipped("t.zip", **{"t.csv": rows.to_csv()})
    rows.to_parquet("t.parquet")
    rows.to_excel("t.xlsx")
    for module in (opening, limits):
        monkeypatch.setattr(module, "MAX_BYTES", 100_000)
    for name in ("t.zip", "t.parquet", "t.xlsx"):
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            load(name)


@pytest.mark.parametrize("name", WRITERS)
def test_a_mangled_file_is_read_or_refused_in_a_line(name, long):
    WRITERS[name](name)
    whole, rng = Path(name).read_bytes(), np.random.default_rng(0)
    for _ in range(1500 if long else 15):
        contents = bytearray(whole[: rng.integers(len(whole))] if rng.random() < 0.2 else whole)
        for at in rng.integers(len(contents) or 1, size=rng.integers(1, 4) * bool(contents)):
            contents[at] = rng.integers(256)
        Path(name).write_bytes(contents)
        ran = cli("run", "--data", name, "--steps", 0)
        assert ran.status == 0 or (ran.status, ran.err.count("\n")) == (2, 1)


def test_a_broken_file_says_what_is_wrong():
    Path("t.arff").write_text("@relation r\n@attribute a {x,y}\n@data\nx\n5%s\n")
    with pytest.raises(InputError, match=r"5%s not found .* line 5"):
        load("t.arff")
    pd.DataFrame({"a": [], "b": []}).to_excel("t.xlsx", index=False)
    with pytest.raises(InputError, match="rows"):
        load("t.xlsx")


def test_formats_that_are_not_read_are_named(torch):
    Path("kites.libsvm").write_text("-1 1:3.05 3:9.64\n+1 1:5.04 3:9.36\n")
    assert "LIBSVM" in cli("run", "kites.libsvm").err
    torch.save(torch.nn.Linear(2, 1).state_dict(), "model.pt")
    assert "save_file" in cli("run", "--set", "weights=model.pt").err


X, Y = _rng.integers(0, 255, (50, 4, 4), np.uint8), np.arange(50) % 3


@pytest.mark.parametrize(
    "arrays",
    [
        {"inputs": X, "targets": Y},
        {"arr_0": X, "arr_1": Y},
        {"X": X, "y": np.eye(3)[Y]},
        {"images": X, "labels": Y[:, None], "class_names": ["a", "b", "c"]},
    ],
    ids=list,
)
def test_the_usual_names_in_an_npz(arrays):
    np.savez("plain.npz", x=X, y=Y)
    np.savez("t.npz", **arrays)
    assert load("t.npz").sha256 == load("plain.npz").sha256


@pytest.mark.parametrize("names", [("x_{}", "y_{}"), ("{}_images", "{}_labels"), ("{}X", "{}Y")])
def test_an_npz_keeps_its_own_split(names):
    parts = {"train": slice(30), "val": slice(30, 38), "test": slice(38, 50)}
    arrays = zip(names, (X, Y), strict=True)
    np.savez(
        "t.npz",
        **{name.format(part): it[rows] for name, it in arrays for part, rows in parts.items()},
    )
    data = runs.dataset(source="t.npz", standardize=False)
    for rows, found in zip(parts.values(), data.parts.values(), strict=True):
        assert sorted(found.x[:, :-1].tolist()) == sorted(X[rows].reshape(-1, 16).tolist())


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("label,a,b", "label"),
        ("id,Diagnosis,b", "Diagnosis"),
        ("x,y,z", "z"),
        ("a,class,b", "b"),
        ("label,a,y", "y"),
    ],
)
def test_a_column_that_is_named_as_the_target(header, target):
    Path("t.csv").write_text(header + "".join(f"\n{at % 2},{at % 3},{at % 5}" for at in range(30)))
    assert load("t.csv").summary.target == target


def test_an_unnamed_identifier_and_rare_names_are_left_out():
    rows = [
        f"{5_000_000 + 7919 * at % 9973},family {at // 3},{at % 7},{at % 2}" for at in range(600)
    ]
    Path("t.csv").write_text("\n".join(rows))
    assert load("t.csv").summary.features == 1
    summary = cli("run", "t.csv", "--steps", 1).out
    assert "column 1: left out" in summary
    assert "column column" not in summary


def test_the_summary_of_a_wide_table_hides_nothing_that_needs_attention():
    frame = pd.DataFrame({f"word{at}": _rng.choice(["a", "b"], 60) for at in range(40)})
    frame = frame.join(pd.DataFrame({f"gappy{at}": KITES.span * at for at in range(1, 39)}))
    frame.assign(same=7, y=KITES.flies).to_csv("t.csv", index=False)
    lines = cli("run", "t.csv", "--steps", 1).out.splitlines()
    assert "same: left out" in lines[2]
    assert all(any(f"gappy{at}:" in line for line in lines) for at in range(1, 39))


def test_python_hands_over_frames_and_arrays():
    KITES.to_csv("clean.csv", index=False)
    expected = acttui.replay(data="clean.csv", steps=20).weights_sha256
    shuffled_index = KITES.set_index(KITES.index[::-1])
    for data in (KITES, shuffled_index, (KITES.drop(columns="flies"), KITES.flies)):
        assert acttui.replay(data=data, steps=20).weights_sha256 == expected
    np.savez("t.npz", x=X, y=Y)
    from_arrays = acttui.replay(data=(X, Y), steps=20).weights_sha256
    assert from_arrays == acttui.replay(source="t.npz", steps=20).weights_sha256
    with pytest.raises(
        InputError, match=r"^data: y must be one number or label for each of x's 50"
    ):
        acttui.replay(data=(X, Y[:9]))
    with pytest.raises(InputError, match="a pair"):
        acttui.replay(data=X)


def plots():
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 2)).round(3), columns=["a", "b"])
    rows.insert(0, "site", np.repeat(["north", "south"], 20))
    rows["ripe"] = rows.a > 0
    rows.to_csv("plots.csv", index=False)
    return rows


def test_an_index_is_never_the_target_and_merged_cells_hold_for_their_rows():
    indexed = plots().set_index(["site", "a"])
    indexed.to_parquet("t.parquet")
    indexed.to_excel("t.xlsx")
    assert load("t.parquet").sha256 == load("t.xlsx").sha256 == load("plots.csv").sha256
    assert acttui.replay(data=indexed, steps=5).test_loss == replayed("plots.csv")


def test_notes_beside_a_table_are_left_out():
    with pd.ExcelWriter("t.xlsx") as book:
        plots().to_excel(book, sheet_name="train", index=False)
        plots().to_excel(book, sheet_name="test", index=False)
        book.sheets["train"]["H3"], book.sheets["train"]["I3"] = "mean", 1.2
    assert replayed("t.xlsx") == replayed("plots.csv")


def test_a_duration_is_the_same_in_any_unit():
    for unit in ("s", "ns"):
        waited = pd.to_timedelta(np.arange(40) ** 2, "s").as_unit(unit)
        plots().assign(a=waited).to_parquet(f"{unit}.parquet")
    plots().assign(a=np.arange(40) ** 2).to_csv("t.csv", index=False)
    assert load("s.parquet").sha256 == load("ns.parquet").sha256 == load("t.csv").sha256


def test_a_frame_with_mixed_and_odd_columns_is_read_as_its_csv_is():
    rows = plots()
    rows["a"] = ["?", *rows.a[1:]]
    rows["b"] = pd.cut(rows.b, 3)
    rows.insert(0, "day", pd.period_range("2020-01-01", periods=40))
    rows.to_csv("t.csv", index=False)
    assert acttui.replay(data=rows, steps=5).test_loss == replayed("t.csv")


def replayed(path):
    return acttui.replay(data=path, steps=5).test_loss
