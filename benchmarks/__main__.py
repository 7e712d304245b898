"""python -m benchmarks [SECTION...]: prints each section's figures as Markdown tables."""

import os
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

SECTIONS = (
    "training",
    "cliffs",
    "modern",
    "large",
    "starting",
    "seeds",
    "timeline",
    "tables",
    "predicting",
    "commands",
    "fixing",
    "dashboard",
    "links",
    "frames",
    "watched",
    "accuracy",
)


def main():
    wanted = sys.argv[1:] or SECTIONS
    if not set(wanted) <= set(SECTIONS):
        sys.exit(f"{__doc__}\nSections: {', '.join(SECTIONS)}")
    packages = ("numpy", "torch", "scikit-learn", "jax", "textual")
    print(platform.machine(), platform.system(), f"{os.cpu_count()} cores,", sys.version.split()[0])
    print(", ".join(f"{name} {version(name)}" for name in packages), flush=True)
    # Each has a process of its own, so that none inherits another's imports or memory.
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"XDG_STATE_HOME": scratch, "XDG_CONFIG_HOME": scratch}
        environment["PYTHONPATH"] = str(Path(__file__).parents[1])
        for section in wanted:
            subprocess.run(
                [sys.executable, "-m", f"benchmarks.{section}"],
                env=environment,
                cwd=scratch,
                check=True,
            )


main()
