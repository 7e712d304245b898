"""Tables as people save them give the clean table's result, or a message that names the cause."""

import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest

from acttui import InputError, data
from acttui.data import grid, table
from acttui.data.formats import opening
from tests.support import runs

CLEAN = (
    (Path(data.__file__).parent / "shipped/penguins.csv")
    .read_text()
    .replace("Biscoe", "Île Biscoe")
)
NUMERIC = "a,b,c,y\n" + "".join(
    f"{a:.2f},{b:.3f},{c:.1f},{int(a > b)}\n"
    for a, b, c in np.random.default_rng(0).normal(5, 3, (40, 3))
)


def load(contents, name="t.csv", **settings):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return runs.dataset(source=name, keep="last", **settings)


def each_line(change):
    return lambda text: "".join(
        change(at, line) + "\n" for at, line in enumerate(text.splitlines())
    )


def all_quoted(text, cell=str):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(
        [map(cell, row) for row in csv.reader(text.splitlines())]
    )
    return out.getvalue()


VARIANTS = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "semicolons and decimal points": lambda t: t.replace(",", ";"),
    "quoted decimal commas": lambda t: all_quoted(t, lambda cell: cell.replace(".", ",")),
    "tabs": lambda t: t.replace(",", "\t"),
    "bars": lambda t: t.replace(",", "|"),
    "byte-order mark": lambda t: t.encode("utf-8-sig"),
    "Windows-1252": lambda t: t.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": lambda t: t.replace("\n", "\r"),
    "spaces": lambda t: t.replace(",", " , "),
    "quotes": all_quoted,
    "blank rows": each_line(lambda at, line: line + "\n" * (at % 7 == 0) + "\n  " * (at == 3)),
    "separator-only rows": each_line(
        lambda at, line: line + ("\n" + "," * line.count(",")) * (at % 9 == 0)
    ),
    "title rows": lambda t: "Field survey, second season\nExported 2024-05-01\n\n" + t,
    "padded title rows": lambda t: "Survey" + "," * t.split("\n")[0].count(",") + "\n" + t,
    "Excel's separator hint": lambda t: "sep=;\n" + t.replace(",", ";"),
    "trailing separator": each_line(lambda at, line: line + ","),
    "trailing separator on rows only": each_line(lambda at, line: line + "," * (at > 0)),
    "unnamed index": each_line(lambda at, line: f"{at - 1 if at else ''},{line}"),
    "R's row names": each_line(lambda at, line: f'"{at}",{line}' if at else line),
    "question marks": lambda t: t.replace("NA", "?"),
    "empty cells": lambda t: t.replace("NA", ""),
    "upper-case header": each_line(lambda at, line: line if at else line.upper()),
    "a note underneath": lambda t: t + "\nSource: field notes\n",
    "the header again": lambda t: t + t.split("\n")[0] + "\n",
    "no final line end": str.rstrip,
}


@pytest.mark.parametrize(
    ("clean", "target"), [(CLEAN, "species"), (NUMERIC, "y")], ids=["mixed", "numeric"]
)
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_same_data(variant, clean, target):
    expected, found = load(clean, target=target), load(VARIANTS[variant](clean), target=target)
    assert found.sha256 == expected.sha256
    assert [it.categories for it in found.summary.columns if it.width] == [
        it.categories for it in expected.summary.columns if it.width
    ]


@pytest.mark.parametrize(
    ("clean", "position"), [(CLEAN, "1"), (NUMERIC, "4")], ids=["mixed", "numeric"]
)
def test_no_header(clean, position):
    assert (
        load(clean.split("\n", 1)[1], target=position).sha256 == load(clean, target=position).sha256
    )


def test_gzip():
    assert load(gzip.compress(NUMERIC.encode()), "t.csv.gz").sha256 == load(NUMERIC).sha256


def test_values_match_numpy():
    found = load(NUMERIC, standardize=False, test_fraction=0, dtype="float64").train
    rows = np.column_stack([found.x[:, :-1], found.targets])
    assert sorted(rows.tolist()) == sorted(np.loadtxt("t.csv", delimiter=",", skiprows=1).tolist())


def column(cells, separator=",", **settings):
    rows = "".join(f'"{cell}"{separator}{at % 2}\n' for at, cell in enumerate(cells))
    found = load(
        f"v{separator}y\n{rows}", standardize=False, test_fraction=0, dtype="float64", **settings
    )
    return sorted(found.train.x[:, 0].tolist())


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1,234.5", "2,000", "7"], ",", [7, 1234.5, 2000]),
        (["1.234,5", "2.000", "7"], ";", [7, 1234.5, 2000]),
        (["$1,200.00", "−3.5", "1 000"], ",", [-3.5, 1000, 1200]),
        (["(1.5)", "2.5-", "3"], ",", [-2.5, -1.5, 3]),
        (["10%", "2.5 %", "1e2"], ",", [0.025, 0.1, 100]),
    ],
)
def test_numbers_as_people_write_them(cells, separator, values):
    assert column(cells, separator) == values


@pytest.mark.parametrize(
    ("cells", "separator", "said"),
    [
        (
            ["1.5", "2.5", "3.5", "oops", "4.5", "5.5"],
            ",",
            "line 5: 'oops' in column 'v' is not a number",
        ),
        (
            ["1,234", "987", "5"],
            ",",
            "line 2: '1,234' in column 'v' could be a fraction or thousands",
        ),
        (
            ["987", "1.234", "5"],
            ";",
            "line 3: '1.234' in column 'v' could be a fraction or thousands",
        ),
        (["1.5", "2.5", "3,5"], ",", "line 4: '3,5' in column 'v' has a different decimal mark"),
        (["1", "inf", "3"], ",", "line 3: column 'v' holds infinity"),
    ],
)
def test_ambiguous_cells_name_the_line_and_the_cause(cells, separator, said):
    with pytest.raises(InputError, match=re.escape(said)):
        column(cells, separator)


def test_the_fixes_that_the_messages_offer_work():
    cells = ["1", "2", "3", "oops", "5", "6"]
    assert column(cells, missing=["Oops"]) == [1, 2, 3, 3, 5, 6]
    assert column(cells, categorical=["v"]) == [0, 0, 0, 0, 0, 1]
    assert column(["1,234", "987", "5"], decimal=".") == [5, 987, 1234]


@pytest.mark.parametrize("line", [2, 3, 41])
def test_a_stray_word_is_never_taken_for_a_header_or_a_category(line):
    lines = NUMERIC.splitlines()
    lines[line - 1] = "seven," + lines[line - 1].split(",", 1)[1]
    with pytest.raises(InputError, match=f"line {line}: 'seven'"):
        load("\n".join(lines))


@pytest.mark.parametrize(
    ("text", "settings", "said"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        ("a\n1\n3\n", {}, "one column"),
        ("a,y\n1,x\n2,x\n", {}, "the target 'y' has only the value 'x'"),
        ("a,b,y\n1,2,0\n1,2\n3,4,1\n5,6,1\n", {}, "line 3 has 2 cells"),
        ("a,b,y\n1,2,0\n1,2,3,4\n3,4,1\n5,6,1\n", {}, "line 3 has 4 cells"),
        ('a,b,y\n1,2,0\n3,4,1\n5,"6,1\n7,8,0\n', {}, "line 4"),
        (NUMERIC, {"target": "why"}, "unknown column 'why'"),
        (NUMERIC, {"ignore": ["a", "b", "c"]}, "no column is left"),
        (NUMERIC, {"target": "a", "task": "binary"}, "cannot be binary"),
        (CLEAN, {"target": "sex", "task": "regression"}, "holds words"),
        (b"PK\x03\x04\0\0\x08\0\xff\xfe\x81", {}, "not a text file"),
    ],
    ids=lambda value: str(value)[:12].encode("unicode_escape").decode(),
)
def test_bad_tables(text, settings, said):
    with pytest.raises(InputError, match=f"t.csv: .*{said}"):
        load(text, **settings)


@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        ([1, 2, 3], "multiclass", ("1", "2", "3")),
        ([-1, 1], "binary", ("-1", "1")),
        (["yes", "no", "Yes", "yes"], "binary", ("no", "yes")),
        ([10, 9, 2], "multiclass", ("2", "9", "10")),
        ([0.5, 1.25, 7.5], "regression", ()),
        (list(range(100, 160)), "regression", ()),
    ],
)
def test_the_task_follows_from_the_target(labels, task, classes):
    summary = load(
        "x,y\n" + "".join(f"{at * 0.37},{labels[at % len(labels)]}\n" for at in range(60))
    ).summary
    assert (summary.task, summary.classes) == (task, classes)


def test_what_becomes_of_each_kind_of_column():
    rng = np.random.default_rng(0)
    rows = [
        f'{1000 + 3 * n},u-{n},"note {n}, see\nabove",2024-01-{n % 28 + 1:02},7,,'
        f"town{rng.integers(80)},"
        f"{rng.normal():.3f},{'' if n % 100 == 0 else 'ab'[n % 2]}"
        for n in range(400)
    ]
    summary = load("\n".join(["CustomerID,code,text,day,same,blank,town,x,y", *rows])).summary
    notes = {it.name: it.note for it in summary.columns if it.use == "left out"}
    assert notes.keys() == {"CustomerID", "code", "text", "day", "same", "blank"}
    assert (notes["day"], notes["same"], notes["CustomerID"]) == (
        "dates or times",
        "constant",
        "an identifier",
    )
    assert (summary.features, summary.dropped_rows) == (table.MAX_CATEGORIES + 1, {"no target": 4})


def test_a_table_of_words_finds_its_header():
    text = "colour,size,y\n" + "".join(
        f"{['red', 'green', 'blue'][n % 3]},{'SL'[n % 2]},{'pq'[n % 5 > 1]}\n" for n in range(30)
    )
    assert load(text, test_fraction=0).summary.train_rows == 30
    assert load(text.split("\n", 1)[1]).sha256 == load(text).sha256


def test_numbered_headers_and_totals_are_not_rows():
    assert load(NUMERIC.replace("a,b,c,y", "0,1,2,y")).sha256 == load(NUMERIC).sha256
    assert load(NUMERIC.replace("a,b,c,y", "0,1,2,3")).sha256 == load(NUMERIC).sha256
    table = "name,a,y\n" + "".join(f"n{n % 3},{n}.5,{n % 2}\n" for n in range(20))
    assert load(table + ",200,10\n").sha256 == load(table).sha256
    assert load(NUMERIC + "Total,200.1,199.5,20\n").sha256 == load(NUMERIC).sha256


def test_nothing_is_fitted_on_test_rows():
    def text(values, kinds):
        return "x,kind,y\n" + "".join(
            f"{v},{k},{n % 2}\n" for n, (v, k) in enumerate(zip(values, kinds, strict=True))
        )

    values, kinds = [n + 0.5 for n in range(100)], ["ab"[n // 50] for n in range(100)]
    held_out = load(text(values, kinds), standardize=False).test.x[:, 0].astype(int)
    values[next(n for n in range(100) if n not in held_out)] = "NA"
    before = load(text(values, kinds))
    for row in held_out:
        values[row], kinds[row] = 1e9, "new"
    after = load(text(values, kinds))
    assert (after.train.x == before.train.x).all()
    assert not after.test.x[:, 1:3].any()


def test_columns_of_very_different_sizes_train():
    rng = np.random.default_rng(0)
    rows = [
        f"{1e6 + a / 50:.6f},{0.01 + b / 1e4:.8f},5,{int(a + b > 0)}"
        for a, b in rng.normal(size=(400, 2))
    ]
    Path("t.csv").write_text("\n".join(["big,small,same,y", *rows]))
    assert runs.result(source="t.csv", steps=600).test_accuracy > 0.95


def test_limits(monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="over the limits"):
        load(NUMERIC)
    monkeypatch.setattr(opening, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="more than the limit"):
        load(gzip.compress(b"1,2\n" * 100_000), "t.csv.gz")


@pytest.mark.parametrize("cells", [('"Best ever\t1', "x\t0"), ('"Best\t1', '12" pizza\t0')])
def test_a_stray_quote_does_not_swallow_rows(cells):
    rows = [f"{n}.5\tword\t{n % 2}" for n in range(100)]
    rows[70], rows[90] = f"1.5\t{cells[0]}", f"2.5\t{cells[1]}"
    with pytest.raises(InputError, match=r"line 72: .*quote"):
        load("\n".join(["a\tb\ty", *rows]))


def test_a_list_in_another_column_does_not_set_the_decimal_mark():
    rows = "".join(f'"{"1,2,3"[: 3 + 2 * (n % 2)]}",1.{100 + n},{n % 2}\n' for n in range(30))
    assert load("answers,x,y\n" + rows, ignore=["answers"], standardize=False).train.x.max() < 2


@pytest.mark.parametrize("header", ["900,902,905.5,label", "2000,2005,2010,group", "0,1,2,3"])
def test_headers_of_numbers(header):
    body = NUMERIC.split("\n", 1)[1]
    if header[-1] != "3":
        body = body.replace(",0\n", ",no\n").replace(",1\n", ",yes\n")
    assert load(f"{header}\n{body}").sha256 == load(NUMERIC).sha256


def test_the_header_can_be_stated():
    assert load(NUMERIC.replace("a,b,c,y", "9,4,7,1"), header=True).sha256 == load(NUMERIC).sha256
    assert (
        load(
            NUMERIC.replace("a,b,c,y", "0,1,2,3"), header=False, test_fraction=0
        ).summary.train_rows
        == 41
    )


def test_a_number_that_means_missing_is_matched_by_value():
    assert column(["1", "-999.0", "3", "-999"], missing=["-999"]) == [1, 2, 2, 3]


@pytest.mark.parametrize("tick", ["Y", "1"])
def test_a_tick_box_is_an_input(tick):
    assert column([tick, "", tick, "", ""]) == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("labels", [("AS", "EU", "NA"), ("2", "10", "35")])
def test_a_target_read_as_categories(labels):
    text = "x,y\n" + "".join(f"{n}.5,{labels[n % 3]}\n" for n in range(30))
    assert load(text, categorical=["y"]).summary.classes == labels
