"""python -m tests.support.installed ACTTUI [PYTHON]: tries an installed copy in an empty folder.

The program that it watches runs in that Python, or else in this one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.terminal import Terminal

with tempfile.TemporaryDirectory() as home:
    program, python, *_ = *sys.argv[1:], sys.executable
    shutil.copy(Path(__file__).parents[1] / "watching/program.py", Path(home, "train.py"))
    os.chdir(home)
    os.environ |= {"XDG_STATE_HOME": home, "XDG_CONFIG_HOME": home}
    for arguments in ("replay dead-relu lesson-2-relu-solves-xor", "export penguins", "list"):
        subprocess.run([program, *arguments.split()], check=True, stdout=subprocess.DEVNULL)
    with Terminal([program]) as terminal:
        terminal.wait_for(r"Loss ─ train \d")
        terminal.press("L", "Extra linear layers")
        terminal.press("\r", "On the right is XOR")
        assert terminal.quit() == 0
    with Terminal([program, "watch", "--", python, "train.py", "--bias", "-9"]) as terminal:
        terminal.wait_for("finished(.|\n)*32 of 32 units dead")
        assert terminal.quit() == 0
print("The installed copy replays, exports, draws, teaches and watches.")
