"""Commands at their usual size, and at ten times that, as whole processes."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.common import row, seconds_and_megabytes, table
from benchmarks.tables import usual_table
from tests.support import runs
from tests.support.terminal import ACTTUI

HAND_IN = """hand_in = 1
lesson = "Repair 1 of 3"
[[repair]]
part = 1
number = 1
steps = {}
[[repair.event]]
step = 200
init_bias = 0
"""


def predict(times):
    runs.saved(source=usual_table(2000), at=100)
    return "predict", "latest", usual_table(50_000 * times)


def fix(times):
    return "fix", usual_table(5000 * times), "--set", "lr=1e-7"


def grade(times):
    shutil.rmtree("hand-ins", ignore_errors=True)
    Path("hand-ins").mkdir()
    for learner in range(30 * times):
        Path(f"hand-ins/{learner}.toml").write_text(HAND_IN.format(600 + learner))
    return "grade", "lesson-10b-repair", "hand-ins"


def export(times):
    runs.saved(source=usual_table(50_000 * times), at=3000 * times)
    return "export", "latest", "--out", "out", "--force"


def resume(times):
    return "resume", runs.saved(source=usual_table(50_000 * times), at=3000 * times).id


def attach(times):
    program = Path(__file__).with_name("programs.py")
    command = [*ACTTUI, "watch", "--", ACTTUI[0], program, "MLP", str(2000 * times)]
    subprocess.run(command, check=True, capture_output=True)
    return ("attach",)


SIZES = {
    predict: "50,000 rows",
    fix: "5,000 rows, at too low a rate",
    grade: "30 hand-ins with a repair",
    export: "50,000 rows, 3,000 steps",
    resume: "the same, with no terminal",
    attach: "an ended run of 2,000 steps",
}
table("Commands", "command", "at", "takes", "at ten times that")
for prepare, size in SIZES.items():
    figures = (seconds_and_megabytes([*ACTTUI, *prepare(times)]) for times in (1, 10))
    row(f"`{prepare.__name__}`", size, *(f"{time:.2f} s, {peak:.0f} MB" for time, peak in figures))
