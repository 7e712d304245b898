"""Scenario files, expectations and the Python API."""

from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import acttui
from acttui.protocol.kinds import show_value
from acttui.scenario.file import shipped_scenarios
from acttui.scenario.lessons import course, load_lesson
from acttui.scenario.settings import SETTINGS, Settings
from tests.support import runs
from tests.support.cli import cli
from tests.support.sampling import one_in


def write(text, name="s.toml"):
    Path(name).write_text(text, "utf-8")
    return name


@pytest.mark.parametrize("name", shipped_scenarios())
def test_shipped_scenarios_pass(name):
    result = acttui.replay(name)
    assert result.expectations
    assert result.passed, result.failures


@pytest.mark.parametrize(
    "name", one_in(5, (name for name in shipped_scenarios() if name.startswith("lesson")))
)
def test_each_claim_of_a_lesson_holds_on_18_of_20_fresh_seeds(name):
    results = runs.on_seeds(load_lesson(name), range(1000, 1020))
    held = np.sum([[it.passed for it in result.expectations] for result in results], 0)
    assert held.min() >= 18, held


def test_every_lesson_asks_for_a_prediction_and_a_real_key_and_every_part_is_reached():
    reached = set()
    for name in course().values():
        pages = []
        while name:
            reached.add(name)
            part = load_lesson(name)
            pages, name = [*pages, *part.pages], part.next
        assert any(page.choices for page in pages)
        assert any(page.do for page in pages)
    assert reached == {name for name in shipped_scenarios() if name.startswith("lesson")}
    assert list(course()) == list(range(1, 14))


def test_an_expectation_is_checked_before_its_steps_events_and_the_result_after():
    name = write("""
        steps = 10
        [[event]]
        step = 10
        init = "zeros"
        [[expect]]
        step = 10
        metric = "dead_fraction"
        max = 0.5
        [[expect]]
        metric = "dead"
        layer = 2
        equals = 32
    """)
    result = acttui.replay(name)
    assert [it.passed for it in result.expectations] == [True, True]
    assert result.passed


DIVERGES = '[data]\nsource = "sine"\n[train]\noptimizer = "sgd"\nlr = 50\n'


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        ('steps = 0\n[[expect]]\nmetric = "train_loss"\nmax = 0.01', 1, "wanted ≤ 0.01, found 1."),
        ('steps = 0\n[[expect]]\nmetric = "train_r2"\nmax = 1', 1, "no such figure"),
        ('steps = 0\n[[expect]]\nmetric = "data.test_rows"\nequals = 102', 0, "ok"),
        ('steps = 5\n[[expect]]\nstep = 6\nmetric = "step"\nmin = 0', 1, "never reached"),
        (DIVERGES, 1, "Diverged: step"),
        (DIVERGES + '[[expect]]\nmetric = "status"\nequals = "diverged"', 0, "PASS"),
        (DIVERGES + '[[expect]]\nstep = 2000\nmetric = "step"\nmin = 0', 1, "never reached"),
    ],
)
def test_exit_statuses(text, status, said):
    ran = cli("replay", write(text))
    assert (ran.status, said in ran.out) == (status, True), ran.out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("stepz = 5", "did you mean 'steps'"),
        ("[train]\nlr_ = 5", "[train]: unknown key 'lr_'; did you mean 'lr'"),
        ("lr = 0.1", "lr belongs under [train]"),
        ('[train]\nlr = "fast"', "lr must be a finite number, 0 or more, not 'fast'"),
        ("[train]\nlr = nan", "lr must be"),
        ("[train]\nlr = inf", "lr must be"),
        ("[train]\nlr = -0.1", "lr must be"),
        ("[train]\nlr = true", "lr must be"),
        ("steps = 1.5", "steps must be a whole number"),
        ('[model]\nactivation = "rleu"', "did you mean 'relu'"),
        ('[model]\nactivation = ["relu"]', "1 name for 2 hidden layers"),
        ('[model]\nactivation = "leaky_relu"\nalpha = 2', "from 0 to 1"),
        ("[model]\nhidden = [0]", "hidden must be"),
        ("[model]\nhidden = [16000, 16000]", "too large"),
        (
            "[data]\nsamples = 2000000\n[model]\nhidden = [999]\n[train]\nbatch_size = 0",
            "batch is too large",
        ),
        ('[data]\nsource = "spirel"', "did you mean 'spiral'"),
        ('[data]\nsource = "gone.csv"', "gone.csv: No such file"),
        ('[data]\nsource = "digits"\nfeatures = ["product"]', "needs two inputs"),
        ("steps = 10\n[[event]]\nstep = 11\nlr = 1", "ends at step 10"),
        ("[[event]]\nstep = 1\nlayer = 3\nlr = 1", "there is no layer 3"),
        ("[[event]]\nstep = 1\nalpha = 0.1", "relu has no α"),
        ("[[event]]\nstep = 1\nhidden = [3]", "cannot change mid-run"),
        ("[[event]]\nlr = 1", "step"),
        ("[event]\nstep = 1", "two brackets"),
        ('[[expect]]\nmetric = "train_los"\nmax = 1', "did you mean 'train_loss'"),
        ('[[expect]]\nmetric = "train_loss"', "give `min`, `max` or `equals`"),
        ('[[expect]]\nmetric = "dead"\nmax = 1', "add `layer = N`"),
        ('[[expect]]\nmetric = "train_loss"\nmax = nan', "NaN"),
        ('[[expect]]\nmetric = "status"\nmin = 1', "is a word"),
        ("format = 2", "newer acttui"),
        ("steps = ", "not valid TOML"),
        ('[model]\nweights = "s.toml"', "not a safetensors file"),
        (
            '[model]\nweights = "w.safetensors"\nhidden = []\n[data]\nsource = "xor"',
            "0.weight has shape (3, 2), and the network needs (1, 2)",
        ),
    ],
)
def test_bad_input_gets_one_message_before_any_training(text, said):
    save_file({"0.weight": np.zeros((3, 2), "float32")}, "w.safetensors")
    ran = cli("replay", "dead-relu", write(text))
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert "s.toml" in ran.err
    assert said in ran.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_scenarios_saved_on_windows(encoding):
    Path("s.toml").write_bytes('title = "Größe – café"\r\nsteps = 3\r\n'.encode(encoding))
    assert acttui.load_scenario("s.toml").title == "Größe – café"


def test_paths_are_relative_to_the_scenario_and_saved_weights_load():
    Path("sub").mkdir()
    settings = '[model]\nactivation = ["prelu", "tanh"]\n'
    first = cli(
        "replay",
        write(settings),
        "--set",
        "steps=50",
        "--save-weights",
        "sub/w.safetensors",
        "--json",
    )
    second = acttui.replay(
        write(f'steps = 0\n{settings}weights = "w.safetensors"', "sub/s.toml"), seed=9
    )
    assert second.weights_sha256 == first.objects[0]["weights_sha256"]
    assert second.layers[0].alpha != 0.25


def test_the_api_refuses_bad_settings():
    with pytest.raises(acttui.InputError, match="did you mean 'lr'"):
        acttui.replay(acttui.load_scenario("dead-relu"), lrr=1)


def test_typed_settings():
    assert SETTINGS.parse_line(
        "activation=elu lr=3e-3, hidden=8, 4x2 seed = 2 train.l1=.5 standardize=false"
    ) == {
        "activation": "elu",
        "lr": 0.003,
        "hidden": (8, 4, 4),
        "seed": 2,
        "l1": 0.5,
        "standardize": False,
    }


@pytest.mark.parametrize(
    "name", [name for name in SETTINGS if getattr(Settings(), name) is not None]
)
def test_a_shown_value_can_be_typed_back(name):
    assert SETTINGS[name].kind.parsed(name, show_value(getattr(Settings(), name))) == getattr(
        Settings(), name
    )
