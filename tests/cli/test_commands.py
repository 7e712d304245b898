import csv
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest

import acttui
from acttui.compare.variants import Duel, threshold
from tests.support.cli import cli

COMMANDS = [
    "",
    "run",
    "replay",
    "compare",
    "learn",
    "runs",
    "runs name",
    "runs remove",
    "resume",
    "export",
    "predict",
    "list",
]


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command):
    assert f"Example:\n    acttui {command}".rstrip() in cli(*command.split(), "--help").out


def test_version_and_list():
    assert cli("--version").out == f"acttui {acttui.__version__}\n"
    assert all(
        word in cli("list").out for word in ("dead-relu", "penguins", "leaky_relu", "asymmetric")
    )


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ("--help", "numpy"),
        ("replay linear-collapse", "textual"),
        ("compare xor --steps 9 --seeds 1", "textual"),
    ],
)
def test_commands_import_no_more_than_they_need(arguments, absent):
    code = "import sys; from acttui.cli.main import app; "
    code += f"app({arguments.split()}, standalone_mode=False)"
    assert python(f"{code}; print({absent!r} in sys.modules)").endswith("False\n")


def test_it_imports_where_the_posix_modules_are_missing():
    """Only our own modules are checked: libraries choose theirs by platform.

    Watching is refused there, before it gets to these.
    """
    paths = Path(acttui.__file__).parent.rglob("*.py")
    for_all = (it for it in paths if it.parent.name != "pytorch" and it.name != "watching.py")
    source = "".join(path.read_text("utf-8") for path in for_all)
    assert not [
        it for it in ("fcntl", "termios", "import pty", "os.fork", "signal.SIGHUP") if it in source
    ]


def test_json_is_one_strict_object_for_each_scenario():
    Path("bad.toml").write_text('[data]\nsource = "sine"\n[train]\noptimizer = "sgd"\nlr = 1e20')
    ran = cli("replay", "dead-relu", "bad.toml", "--json", "--junit", "report.xml")
    good, bad = ran.objects
    assert (ran.status, good["passed"], bad["status"], bad["train_loss"]) == (
        1,
        True,
        "diverged",
        None,
    )
    assert (good["data"]["train_rows"], good["data"]["test_rows"]) == (1438, 359)
    assert (
        good["expectations"][1].items()
        >= {"metric": "dead_fraction", "step": 430, "passed": True}.items()
    )
    suite = ElementTree.parse("report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "Diverged" in suite[1].find("failure").text


def test_with_no_terminal_run_prints_what_replay_prints():
    ran, replayed = cli("run", "linear-collapse"), cli("replay", "linear-collapse")
    assert ran.status == 0
    assert ran.out.splitlines()[1:] == replayed.out.splitlines()[1:]


@pytest.mark.parametrize(
    "arguments",
    [
        "run --lr nan",
        "run --speed fast",
        "run --hidden 3,x",
        "run --set lr",
        "run --save-weights .",
        "replay nothing-like-it",
        "replay dead-relu xor.toml",
        "replay dead-relu.toml",
        "predict xor gone.csv",
        "runs remove",
        "replay dead-relu linear-collapse --metrics m.csv",
        "compare xor --vary activation=relu,rleu",
        "compare xor --vary seed=1,2",
        "compare xor --seeds 99999999",
        "compare xor --vary alpha=0.1,0.2",
        "resume",
        "learn 11",
    ],
)
def test_bad_arguments(arguments):
    ran = cli(*arguments.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1), ran.err


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_compared_run_equals_its_own_replay(jobs):
    grid = "--vary", "hidden=[4],[4,3]", "--vary", "lr=0.1,1e12"
    ran = cli(
        "compare",
        "linear-collapse",
        *grid,
        "--seeds",
        3,
        "--json",
        "--jobs",
        jobs,
        "--csv",
        "c.csv",
    )
    assert len({(str(it["variant"]), it["seed"]) for it in ran.objects}) == 12
    assert {it["status"] for it in ran.objects} == {"finished", "diverged"}
    for found in ran.objects:
        alone = acttui.replay("linear-collapse", seed=found["seed"], **found["variant"])
        assert (found["weights_sha256"], found["passed"]) == (alone.weights_sha256, alone.passed)
    with Path("c.csv").open() as file:
        assert [row["weights_sha256"] for row in csv.DictReader(file)] == [
            it["weights_sha256"] for it in ran.objects
        ]


def test_the_ranking_tells_real_differences_from_noise():
    vary = "activation=linear,tanh"
    clear = cli(
        "compare", "xor", "--steps", 300, "--vary", vary, "--seeds", 8, "--figure", "f.png"
    ).out
    assert clear.index("activation=tanh") < clear.index("activation=linear")
    assert "on 8 of 8 seeds: a real difference" in clear
    assert "threshold for 2 variants is p < 0.05" in clear
    assert "Batch loss" in clear
    assert (
        "within the noise"
        in cli("compare", "xor", "--steps", 100, "--vary", "init=he,he_uniform", "--seeds", 8).out
    )


@pytest.mark.parametrize(("wins", "losses"), [(8, 0), (7, 3), (5, 5), (480, 520)])
def test_the_sign_test_matches_scipy(wins, losses):
    assert Duel(wins, losses, wins + losses).p_value == pytest.approx(
        binomtest(wins, wins + losses).pvalue
    )


@pytest.mark.parametrize(("variants", "seeds"), [(2, 10), (13, 20), (30, 30)])
def test_identical_variants_differ_in_at_most_one_comparison_in_20(variants, seeds):
    rng, alarms = np.random.default_rng(0), 0
    p_values = [Duel(wins, seeds - wins, seeds).p_value for wins in range(seeds + 1)]
    for losses in rng.normal(size=(3000, variants, seeds)):
        best = np.median(losses, 1).argmin()
        wins = np.delete((losses[best] < losses).sum(1), best)
        alarms += min(p_values[it] for it in wins) < threshold(variants)
    assert alarms <= 0.05 * 3000


def test_scenarios_of_one_name_have_distinct_names_in_junit():
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "test.toml").write_text("steps = 1")
    cli("replay", "a/test.toml", "b/test.toml", "born-dead", "born-dead", "--junit", "r.xml")
    names = [case.get("name") for case in ElementTree.parse("r.xml").iter("testcase")]
    assert names == ["a/test.toml", "b/test.toml", "born-dead", "born-dead (2)"]


def test_replay_counts_the_seeds_on_which_each_expectation_holds():
    held = sum(acttui.replay("born-dead", hidden=[2] * 3, seed=seed).passed for seed in range(30))
    ran = cli("replay", "born-dead", "--set", "hidden=2x3", "--seeds", 30)
    assert 0 < held < 30
    assert (ran.status, f"{held}/30  output_range" in ran.out) == (1, True)


def test_regression_losses_are_ranked_in_the_same_units():
    x = np.linspace(-1, 1, 200)
    np.savez("d.npz", x=x, y=x**2 / 1000)
    ranking = cli(
        "compare", "d.npz", "--vary", "standardize=false,true", "--steps", 300, "--seeds", 3
    ).out
    assert ranking.index("standardize=true") < ranking.index("standardize=false")


def test_a_folder_does_not_hide_a_shipped_scenario():
    Path("linear-collapse").mkdir()
    assert cli("run", "linear-collapse").status == 0


def test_what_would_be_ignored_or_mistaken_is_named():
    assert "did you mean 'silu'" in cli("run", "--activation", "swish").err
    assert "`ignore` is for a table" in cli("run", "digits", "--set", "ignore=3").err
    compared = cli("compare", "dead-relu", "--vary", "lr=0.01,0.02", "--seeds", 1)
    assert "An event sets lr at step" in compared.out
