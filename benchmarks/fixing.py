"""`fix` on the tests' sick setups, as whole processes."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np

from acttui.scenario.file import to_toml
from benchmarks.common import row, table
from tests.support.setups import INCURABLE, SICK
from tests.support.terminal import ACTTUI

SEEDS = (11, 12, 13)


def fixed(plan, seed):
    Path("sick.toml").write_text(to_toml(plan.with_settings({"seed": seed}), Path.cwd()), "utf-8")
    started = time.perf_counter()
    ran = subprocess.run([*ACTTUI, "fix", "sick.toml", "--json"], capture_output=True, check=False)
    seconds, report = time.perf_counter() - started, json.loads(ran.stdout)
    return seconds, ran.returncode == 0 and bool(report["changes"]), len(report["tried"])


table("`fix`", "setups", "runs", "repaired", "trials, median", "median", "slowest")
for name, is_curable in (("that settings can repair", True), ("that have nothing to learn", False)):
    plans = [plan for key, (_, plan) in SICK.items() if (key not in INCURABLE) == is_curable]
    seconds, repaired, trials = np.array([fixed(it, seed) for it in plans for seed in SEEDS]).T
    times = (f"{it:.1f} s" for it in (np.median(seconds), seconds.max()))
    row(name, len(seconds), int(repaired.sum()), int(np.median(trials)), *times)
