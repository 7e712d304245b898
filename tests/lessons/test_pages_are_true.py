"""What a page says is true of the screen, whatever was pressed on the way."""

import random
import re
from dataclasses import replace
from functools import cache
from itertools import pairwise

import pytest

import acttui
from acttui.scenario.file import shipped_scenarios
from acttui.scenario.lessons import load_lesson, with_figures
from acttui.scenario.settings import SETTINGS
from acttui.subjects.builtin import playback
from acttui.subjects.builtin.lesson import Lesson
from tests.support import runs
from tests.support.desk import at_a_desk
from tests.support.sampling import one_in

LESSONS = [name for name in shipped_scenarios() if name.startswith("lesson")]
KEYS = [*["enter"] * 9, *"aA]+-ir.,ubR23", "space", "space", "left", "right", "home", "end", "tab"]


@pytest.fixture(autouse=True)
def quick_pages(monkeypatch):
    monkeypatch.setattr(playback, "_LESSON_SECONDS", 0.01)


@cache
def replayed(name, step, made):
    lesson = load_lesson(name)
    return acttui.replay(replace(lesson, events=lesson.events[:made], pages=()), steps=step)


@cache
def position_of(name, index):
    lesson = Lesson(load_lesson(name))
    lesson.turn_to(index)
    return lesson.position


def quoted_as(text, result):
    """A page's figures, from the result's own fields."""
    figures = []
    for layer, name in re.findall(r"\{(?:layer(\d+)\.)?(\w+)\}", text):
        value = getattr(result.layers[int(layer) - 1] if layer else result, name)
        figures.append(len(value) if name == "findings" else value)
    return figures


def read_back(template, shown):
    pattern = re.sub(
        r"\\\{.*?\\\}", r"([<>]?-?[\\d.,e-]*\\d%?)", re.escape(" ".join(template.split()))
    )
    words = re.fullmatch(pattern, " ".join(shown.split())).groups()
    return [float(it.strip("<>%").replace(",", "")) / (100 if "%" in it else 1) for it in words]


@pytest.mark.parametrize("name", one_in(6, LESSONS))
def test_under_random_keys_every_figure_is_the_replays_at_that_page(name):
    rng, checked = random.Random(name), set()

    async def play(desk):
        lesson, pages = desk.subject.lesson, load_lesson(name).pages

        def check(frame):
            texts = [text for text, tone in frame.card.paragraphs if tone == "text"]
            if not texts:
                return
            (text,), page = texts, pages[frame.card.page - 1]
            place = position_of(name, frame.card.page - 1)
            if lesson.whereabouts == "working":
                assert page.repair or frame.step == page.step
                sentences = re.split(r"(?<=[.?!]) ", " ".join(page.text.split()))
                assert text == " ".join(it for it in sentences if "{" not in it)
                return
            then = replayed(name, *place)
            assert (frame.step, frame.reading.train.loss) == (then.step, then.train_loss)
            figures = read_back(page.text, text)
            assert figures == pytest.approx(quoted_as(page.text, then), rel=0.06, abs=0.005)
            assert text.split() == with_figures(page.text, then).split()
            checked.add(frame.card.page - 1)

        def read_and_check(read=desk.subject.read):
            check(frame := read())  # at once, as a key may turn the page before the frame is shown
            return frame

        desk.subject.read = read_and_check
        for _ in range(60):
            key = rng.choice(KEYS)
            # On the last page enter would end the lesson, and keys may be waiting for a seek.
            waiting = desk.dashboard._commands_sent - desk.server._carried_out
            may_end_it = key == "enter" and lesson.index + waiting >= len(pages) - 1
            await desk.keys("b" if may_end_it else key, turns=rng.randrange(5))
        await desk.keys(*["b"] * len(pages))
        for index in range(len(pages)):
            await desk.go_to_page(index + 1)

    at_a_desk(name, play)
    assert checked == set(range(len(load_lesson(name).pages)))


def test_a_layers_saturated_units_are_counted():
    result = replayed("lesson-4-saturation", 601, 1)
    assert with_figures("{layer1.saturated}", result) == str(result.layers[0].saturated)
    assert result.layers[0].saturated > 20


def test_one_press_too_many_does_not_show_the_next_page():
    async def play(desk):
        desk.turn_until("A healthy network")
        await desk.keys("enter", "+", "+", "+", turns=2)
        await desk.keys("+")
        assert "You are exploring" in desk.text
        assert "Thirty steps later" not in desk.text
        await desk.keys("enter")
        dead = replayed("lesson-5-dead-relu", 430, 1).layers[0].dead
        desk.turn_until(f"Thirty steps later {dead} of 32")

    at_a_desk("5", play)


def test_a_pause_or_a_refused_key_on_the_way_to_a_page(monkeypatch):
    monkeypatch.setattr(playback, "_LESSON_SECONDS", 1.5)

    async def play(desk):
        await desk.keys("space")
        assert "Paused on the way to step 400" in desk.text
        await desk.keys("space", "]")
        assert "relu has no α" in desk.text
        assert "step 400 " in desk.turn_until("A healthy network")

    at_a_desk("5", play)


def test_a_change_at_one_page_leaves_the_way_to_the_next_open():
    async def play(desk):
        await desk.keys("+", "enter")
        assert "Which activation suits that?" in desk.text
        await desk.keys("enter")
        assert "lr 0.01" in desk.turn_until("R² on the test rows")

    at_a_desk("9", play)


def test_a_repair_counts_only_while_it_holds_and_only_on_the_same_data():
    async def play(desk):
        desk.turn_until("This one is stuck")
        desk.type_settings(init_bias=0.0)
        assert "This one is stuck" not in desk.text
        await desk.keys("space")
        desk.turn_until("Repaired!")
        desk.type_settings(init="zeros")
        assert "Repaired!" not in desk.text
        desk.type_settings(source="gauss", init="he")
        desk.turn_until("finished step 1,000")
        assert "✓" not in desk.text
        assert "cannot be the repair" in desk.text

    at_a_desk("lesson-10b-repair", play)


@pytest.mark.parametrize("name", [name for name in LESSONS if name.endswith("repair")])
def test_the_first_remedy_that_a_repair_page_offers_repairs_it(name):
    lesson, step = load_lesson(name), 200
    remedy = replayed(name, step, 0).findings[0].remedy
    typed = SETTINGS.parse_line(re.search(r"`:` ((?:\w+=[\w.]+ ?)+)", remedy)[1])
    mended = replace(lesson, events=(runs.event(step, **typed),), pages=())
    assert sum(result.passed for result in runs.on_seeds(mended, range(50, 60))) >= 9


def test_a_page_that_says_to_watch_stays_in_its_view():
    for name in LESSONS:
        pages = load_lesson(name).pages
        for page, following in pairwise(pages):
            if page.do and "watch" in page.text:
                assert following.view == page.view, name
            assert "finding below" not in page.text


def test_a_question_is_answered_once_and_nothing_gives_it_away():
    async def play(desk):
        assert "act as one" not in desk.text
        await desk.keys("enter", "2", "1", "d")
        assert "act as one" not in desk.text
        assert (desk.subject.lesson.index, desk.screen) == (1, desk.dashboard)
        await desk.keys("tab", "enter")
        assert "act as one" in desk.turn_until("Not this time")
        await desk.keys("b")
        await desk.keys("tab", "tab", "tab")
        assert "● Perfectly" in desk.turn_until("how well will it learn")
        await desk.keys("enter")
        assert "Not this time" in desk.turn_until("The loss stops")

    at_a_desk("1", play)


def test_the_way_to_the_next_page_never_shows_an_earlier_step(monkeypatch):
    async def play(desk):
        desk.turn_until("A healthy network")
        monkeypatch.setattr(playback, "_LESSON_SECONDS", 0.5)
        seen = []
        desk.on_frame = lambda frame: seen.append(frame.step)
        await desk.keys("enter", "+", "+", "+")
        desk.turn_until("Thirty steps later")
        assert min(seen) == 400

    at_a_desk("5", play)


def test_an_instruction_goes_once_something_else_has_been_changed():
    async def play(desk):
        await desk.go_to_page(4)
        desk.turn_until("Press a to switch")
        await desk.keys("+")
        assert "You are exploring" in desk.text
        await desk.keys("-", "a")
        desk.turn_until("Now the loss is")

    at_a_desk("1", play)


def test_a_formula_counts_however_it_is_spaced():
    async def play(desk):
        desk.turn_until("a line with a ripple")
        desk.type_settings(activation="z+sin(4 * z)")
        desk.turn_until("was worked out for you")

    at_a_desk("13", play)
