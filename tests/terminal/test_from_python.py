"""`acttui.dashboard`, from a plain script."""

import sys
from pathlib import Path

from tests.support.cli import cli
from tests.support.terminal import Terminal

SCRIPT = """
import acttui, numpy
x = numpy.random.default_rng(0).normal(size=(80, 3))
acttui.dashboard(data=(x, x[:, 0] > 0), hidden=[5, 4], steps=20)
print("back in the script")
"""


def test_its_run_outlives_the_data_that_it_was_handed():
    Path("script.py").write_text(SCRIPT)
    with Terminal([sys.executable, "script.py"]) as terminal:
        terminal.wait_for("3-5-4-1.*finished")
        terminal.press("w", "esc cancels")
        terminal.press("\r", "Wrote")
        assert terminal.quit() == 0
        assert "back in the script" in terminal.after_exit
    (recording,) = Path().glob("*.toml")
    (result,) = cli("replay", recording, "--json").objects
    assert (result["step"], result["notes"]) == (20, [])
