"""Words stay as they are spelled, and what was decided about them is said."""

from pathlib import Path

import pytest

from acttui import InputError
from tests.support import runs
from tests.support.cli import cli
from tests.support.runs import table


def column(summary, name):
    return next(it for it in summary.columns if it.name == name)


def test_labels_keep_their_leading_zeros():
    classes = runs.dataset(source=table("zip"), target="zip").summary.classes
    assert set(classes) == {
        line.split(",")[1] for line in Path(table("zip")).read_text().split()[1:]
    }
    assert "02134" in classes


def test_versions_are_not_numbers():
    assert runs.dataset(source=table("version"), categorical=["y"]).summary.classes == (
        "3.1",
        "3.10",
        "3.9",
    )
    with pytest.raises(InputError, match=r"'3.10' and '3.1'.*categorical=y"):
        runs.dataset(source=table("version"))
    for settings in ({}, {"categorical": ["v"]}):
        summary = runs.dataset(source=table("version_in"), **settings).summary
        assert column(summary, "v").categories == ("3.1", "3.10")


def test_a_whole_number_spelled_two_ways_is_one_class():
    Path("t.csv").write_text("x,y\n" + "1.5,1\n2.5,0\n3.5,1\n4.5,1.0\n" * 5)
    assert runs.dataset(source="t.csv").summary.classes == ("0", "1")


def test_valid_utf_8_is_utf_8():
    assert column(runs.dataset(source=table("tick")).summary, "done").categories == ("✓", "✗")
    assert runs.dataset(source=table("minus"), standardize=False).train.x.min() < -1


def test_the_summary_names_an_old_encoding_and_the_setting_finds_the_bad_line():
    assert "read as windows-1252" in cli("run", table("utf8_onebad"), "--steps", 1).out
    with pytest.raises(InputError, match="line 202 is not utf-8"):
        runs.dataset(source=table("utf8_onebad"), encoding="utf-8")
    with pytest.raises(InputError, match="unknown encoding 'klingon'"):
        runs.dataset(source=table("tick"), encoding="klingon")


@pytest.mark.parametrize(
    ("encoding", "labels"), [("shift-jis", "犬猫"), ("gbk", "狗猫"), ("cp1251", "дн")]
)
def test_the_encoding_can_be_set_and_goes_for_new_rows_too(encoding, labels):
    text = "x,kind,y\n" + "".join(f"{n}.5,{labels[n % 2]},{labels[n % 2]}\n" for n in range(40))
    Path("t.csv").write_bytes(text.encode(encoding))
    Path("new.csv").write_text(text, "utf-8")
    runs.saved(source="t.csv", encoding=encoding, lr=0.05, at=100)
    for rows in ("t.csv", "new.csv"):
        assert cli("predict", "latest", rows).predictions == [*labels] * 20


def test_a_gap_among_words_is_a_value_of_its_own():
    assert runs.result(source=table("absent-is-na")).test_r2 > 0.98


def test_a_frequent_na_in_the_target_is_asked_about_and_a_rare_one_named():
    with pytest.raises(InputError, match=r"74 of 200 rows.*categorical=region.*missing=NA"):
        runs.dataset(source=table("na_label"))
    kept = runs.dataset(source=table("na_label"), categorical=["region"]).summary
    assert (kept.classes, kept.dropped_rows) == (("APAC", "EU", "NA"), {})
    dropped = runs.dataset(source=table("na_label"), missing=["NA"]).summary.dropped_rows
    assert dropped == {"no target": 74}
    assert "categorical=sex makes 'NA' a class" in cli("run", "penguins", "--target", "sex").out


def test_a_column_that_counts_the_rows():
    assert runs.result(source=table("xseq")).test_r2 > 0.99
    rows = "".join(f"{n},{n * 7 % 5}.5,{'ab'[n // 20]}\n" for n in range(40))
    Path("sorted.csv").write_text("patient,x,y\n" + rows)
    assert "numeric=1 keeps it" in column(runs.dataset(source="sorted.csv").summary, "patient").note
    assert runs.dataset(source="sorted.csv", numeric=["1"]).summary.features == 2
