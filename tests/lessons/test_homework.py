"""Handouts, locks, hand-ins and their marks."""

import csv
import os
from pathlib import Path

import pytest

from acttui.errors import InputError
from acttui.protocol import commands as c
from acttui.scenario.lessons import course, load_lesson, parts_of
from acttui.store.runs import find_run
from acttui.subjects.builtin import playback
from tests.support.cli import cli
from tests.support.homework import teachers_lesson
from tests.support.pages import Bench

HEAD = 'hand_in = 1\nlesson = "Week 3"\n'
ANSWER = "[[answer]]\npart = 2\nnumber = 1\nchoice = 3\n"
REPAIR = "[[repair]]\npart = 2\nnumber = 1\nsteps = 300\n"
CURE = "[[repair.event]]\nstep = 60\ninit_bias = 0\n"


@pytest.fixture(autouse=True)
def quick_pages(monkeypatch):
    monkeypatch.setattr(playback, "_LESSON_SECONDS", 0.01)


def taking(name, hand_in=""):
    return Bench(
        load_lesson(name), as_lesson=True, hand_in=hand_in and str(Path(hand_in).absolute())
    )


def onward(bench, choice=None):
    bench.look()
    if choice:
        bench.do(c.ChooseAnswer(choice))
    bench.do(c.TurnPage(1))
    return bench.look().card


def test_a_handout_has_no_answers_and_needs_nothing_of_the_teachers():
    assert cli("export", teachers_lesson(), "--handout", "out/week.toml").status == 0
    text = "".join(path.read_text() for path in Path("out").glob("*.toml"))
    assert not [
        it for it in ("SECRET", "answer", "0.125", "0.777", "dead_units", "teacher") if it in text
    ]
    Path("teacher").rename("gone")
    first, second = parts_of(load_lesson("out/week.toml"))
    assert [page.text for page in first.pages] == ["Welcome to week 3.", "Will it learn?"]
    assert (second.lock, second.hide_findings) == (("lr", "hidden", "edit"), True)
    assert cli("replay", "out/week-2.toml").status == 1
    assert "is a handout" in cli("grade", "out/week.toml", "out").err


@pytest.mark.parametrize("number", course())
def test_each_shipped_lesson_makes_a_handout(number):
    assert cli("export", number, "--handout", "h.toml").status == 0
    given, own = parts_of(load_lesson("h.toml")), parts_of(load_lesson(str(number)))
    asked = [
        [it.text for part in parts for it in part.pages if it.choices or it.repair]
        for parts in (given, own)
    ]
    assert asked[0] == asked[1]


def test_what_is_locked_is_refused_and_findings_stay_hidden():
    teachers_lesson()
    bench = taking("teacher/two.toml")
    onward(bench)
    for command in (
        c.Nudge("lr", 1),
        c.Steer({"lr": 0.5, "activation": "elu"}, 1),
        c.Steer({"hidden": [9]}),
        c.WhatIf("lr", [1.0, 2.0]),
        c.NudgeWeight(c.Weight(1, 1, 0), 1),
        c.Fix(),
    ):
        bench.notices.clear()
        assert bench.do(command).made == 0
        assert bench.notices[0].is_error
    assert "dead:" not in bench.text().replace("· dead: inactive", "")
    assert "!" not in "".join(bench.subject.last_word().lines)


def test_first_answers_stand_in_a_later_sitting():
    lesson = teachers_lesson()
    bench = taking(lesson, "ada.toml")
    onward(bench)
    assert onward(bench).is_asking  # it cannot be skipped by a stray key
    onward(bench, choice=2)
    again = taking(lesson, "ada.toml")
    card = onward(again)
    assert (card.is_asking, card.chosen) == (False, 2)
    onward(again, choice=1)
    assert cli("grade", lesson, "ada.toml", "--json").objects[0]["points"]["question 1"] == "wrong"


def test_a_file_that_is_no_hand_in_for_this_lesson_is_left_alone():
    lesson = teachers_lesson()
    Path("notes.toml").write_text("a = 1")
    for path in ("notes.toml", "teacher/two.toml"):
        before = Path(path).read_text()
        with pytest.raises(InputError, match=r"no hand-in|is an input"):
            taking(lesson, path)
        assert Path(path).read_text() == before


def test_resume_returns_to_the_page_and_the_menu_shows_what_is_done():
    bench = taking("1")
    onward(bench)
    onward(bench, choice=3)
    resumed = Bench(find_run(None).id)  # as after a crash: nothing was closed
    card = resumed.look().card
    assert (card.page, resumed.frame.step) == (3, 300)
    assert "You predicted it" in card.paragraphs[0][0]
    assert resumed.frame.lessons_done == {course()[1]: "begun"}
    onward(resumed)
    onward(resumed)
    assert taking("2").look().lessons_done[course()[1]] == "✓ 1 of 1"


def test_a_repair_in_a_new_run_is_marked_as_the_dashboard_judged_it():
    bench = taking("lesson-10b-repair", "ada.toml")
    bench.look()
    bench.do(c.Steer({"hidden": [48], "init_bias": 0.0, "activation": "elu"}))
    while bench.playback.moving:
        bench.turn()
    assert bench.look().card.paragraphs[-1][0].startswith("Repaired!")
    assert cli("grade", "lesson-10b-repair", "ada.toml", "--json").objects[0]["score"] == 1


@pytest.mark.parametrize(
    ("text", "score", "said"),
    [
        (HEAD + ANSWER + REPAIR + CURE, 2, ""),
        (HEAD + ANSWER + REPAIR, 1, ""),
        (HEAD + "score = 3\n" + ANSWER, 0, "unknown field `score`"),
        (HEAD + ANSWER + ANSWER.replace("= 3", "= 1"), 0, "twice"),
        (HEAD + ANSWER.replace("= 3", "= 4"), 0, "no such choice"),
        (HEAD + ANSWER.replace("part = 2", "part = 9"), 0, "no question 1 in part 9"),
        (HEAD.replace("3", "4"), 0, "another lesson"),
        (HEAD + REPAIR + CURE + "lr = 0.1", 0, "lr, which is locked"),
        (HEAD + REPAIR + "[repair.settings]\nhidden = [9]", 0, "hidden, which is locked"),
        (HEAD + REPAIR + "[repair.settings]\nsource = 'private.csv'", 0, "the lesson's data"),
        (HEAD + REPAIR + "[repair.settings]\n'model.weights' = 'private.csv'", 0, "lesson's data"),
        (HEAD + REPAIR + CURE + "source = 'private.csv'", 0, "cannot change mid-run"),
        (HEAD + REPAIR.replace("300", "900000000") + CURE, 0, "far more training"),
        (HEAD + REPAIR + CURE * 1001, 0, "over 1,000 changes"),
        (HEAD + "a." * 200_000 + "a = 1", 0, "no hand-in"),
        ((HEAD + ANSWER)[:-5], 0, "not valid TOML"),
        ("\0" * 50, 0, "not a text file"),
        ("", 0, "no hand-in"),
    ],
    ids=lambda it: str(it)[-24:].replace("\0", ""),
)
def test_a_damaged_or_doctored_hand_in_gets_a_row_that_says_so(text, score, said):
    Path("ada.toml").write_text(text)
    (row,) = cli("grade", teachers_lesson(), "ada.toml", "--json").objects
    assert (row["score"], row["out_of"], row["status"]) == (
        score,
        3,
        "refused" if said else "marked",
    )
    assert said in row["note"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_a_folder_is_marked_and_names_stay_text(monkeypatch):
    lesson = str(Path(teachers_lesson()).absolute())
    Path("in/late").mkdir(parents=True)
    monkeypatch.chdir("in")
    Path("=1+1.toml").write_text(HEAD + ANSWER, "utf-16")
    Path("late/\x1b[31m.toml").write_text(HEAD)
    Path("copy.toml").symlink_to("=1+1.toml")
    os.mkfifo("pipe.toml")
    ran = cli("grade", lesson, ".", "--csv", "marks.csv")
    with Path("marks.csv").open(encoding="utf-8", newline="") as file:
        rows = [(it["file"], it["score"], it["status"]) for it in csv.DictReader(file)]
    assert rows == [
        ("'=1+1.toml", "1", "marked"),
        ("copy.toml", "0", "refused"),
        ("late/?[31m.toml", "0", "marked"),
        ("pipe.toml", "0", "refused"),
    ]
    assert "\x1b" not in ran.out
    assert "is an input" in cli("grade", lesson, ".", "--csv", "=1+1.toml", "--force").err


def test_two_sittings_at_once_lose_nothing():
    lesson = teachers_lesson()
    first, second = taking(lesson, "ada.toml"), taking(lesson, "ada.toml")
    for choice in (None, 1, None, 3):
        onward(first, choice)
    for choice in (None, 2):
        onward(second, choice)
    assert cli("grade", lesson, "ada.toml", "--json").objects[0]["score"] == 2


def test_a_handout_cannot_ask_about_the_repaired_network():
    lesson = teachers_lesson()
    with Path("teacher/two.toml").open("a") as file:
        file.write('[[page]]\nstep = 400\ntext = "And now?"\nchoices = ["A", "B"]\nanswer = 1')
    assert "further part" in cli("export", lesson, "--handout", "h.toml").err
    assert not Path("h.toml").exists()


def test_a_whole_class_is_marked_as_each_learner_is_alone():
    lesson = teachers_lesson()
    kinds = [HEAD + ANSWER, HEAD + REPAIR + CURE, "not a hand-in"]
    Path("in").mkdir()
    for learner in range(21):
        Path(f"in/{learner:02}.toml").write_text(kinds[learner % 3])
    together = cli("grade", lesson, "in", "--json").out.splitlines()
    alone = [cli("grade", lesson, f"in/{it}.toml", "--json").out.strip() for it in (18, 19, 20)]
    assert (len(together), together[18:]) == (21, alone)


def with_the_rate_as_the_damage():
    lesson = teachers_lesson()
    text = Path("teacher/two.toml").read_text().replace("init_bias = -9\n", "")
    Path("teacher/two.toml").write_text(text + "[[event]]\nstep = 50\nlr = 9\n")
    return lesson


def test_stopping_short_of_damage_to_a_locked_setting_is_no_repair():
    Path("ada.toml").write_text(HEAD + REPAIR.replace("300", "49"))
    (row,) = cli("grade", with_the_rate_as_the_damage(), "ada.toml", "--json").objects
    assert (row["score"], "lr is locked" in row["note"]) == (0, True)


def test_a_model_repair_that_breaks_a_lock_costs_the_learners_nothing_and_is_told_of():
    lesson, second = teachers_lesson(), Path("teacher/two.toml")
    second.write_text(second.read_text().replace("init_bias = 0.125", "lr = 1e-9"))
    told = cli("export", lesson, "--handout", "h.toml").err
    assert "changes lr, which is locked" in told
    assert "with the model repair, train_accuracy" in told
    Path("ada.toml").write_text(HEAD + REPAIR + CURE)
    assert cli("grade", lesson, "ada.toml", "--json").objects[0]["score"] == 1


def test_a_handout_with_no_hand_in_says_so_and_offers_no_locked_race():
    cli("export", teachers_lesson(), "--handout", "h.toml")
    info = taking("h-2.toml").subject.info
    assert "--hand-in" in info.greeting
    assert not [line for line in info.what_ifs if line.startswith("lr=")]
