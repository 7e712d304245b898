"""Loading tables: reading, encoding, splitting and scaling."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.common import in_turn, peak_megabytes, row, seconds, table
from tests.support import runs


def load(name):
    return seconds(lambda: runs.dataset(source=name))


def usual_table(rows):
    rng = np.random.default_rng(0)
    numbers, towns = rng.normal(size=(rows, 8)), rng.integers(12, size=rows)
    lines = [
        f"{n},2024-03-{n % 28 + 1:02},town {towns[n]},{'NA' if n % 50 == 0 else n % 70},"
        + ",".join(f"{it:.4f}" for it in numbers[n])
        + f",{'yes' if numbers[n, 0] > 0 else 'no'}\n"
        for n in range(rows)
    ]
    Path(f"{rows}.csv").write_text("id,day,town,age,a,b,c,d,e,f,g,h,y\n" + "".join(lines))
    return f"{rows}.csv"


def in_a_fresh_process(name):
    output = subprocess.run(
        [sys.executable, "-m", "benchmarks.tables", name], capture_output=True, check=True
    ).stdout
    return [*map(float, output.split())]


def main():
    rng = np.random.default_rng(0)
    table("A numeric table of 20,000 × 784", "cells", "acttui", "`np.loadtxt`", "ratio")
    for kind, values, form in (
        ("pixel values", rng.integers(256, size=(20_000, 784)), "%d"),
        ("decimals", rng.normal(size=(20_000, 784)), "%.6g"),
    ):
        np.savetxt("wide.csv", np.column_stack([values, np.arange(20_000) % 10]), form, ",")
        times = in_turn(
            {
                "ours": lambda: load("wide.csv"),
                "numpy": lambda: seconds(lambda: np.loadtxt("wide.csv", delimiter=",")),
            }
        )
        row(
            kind,
            f"{times['ours']:.2f} s",
            f"{times['numpy']:.2f} s",
            f"{times['ours'] / times['numpy']:.2f}×",
        )

    table("A table of 13 mixed columns", "rows", "time", "peak memory added")
    for rows in (50_000, 500_000):
        name = usual_table(rows)
        time, memory = np.median([in_a_fresh_process(name) for _ in range(3)], 0)
        row(f"{rows:,}", f"{time:.2f} s", f"{memory:.0f} MB")


if __name__ == "__main__" and len(sys.argv) > 1:
    runs.dataset(source="penguins")  # so that imports are not counted
    before = peak_megabytes()
    print(load(sys.argv[1]), peak_megabytes() - before)
elif __name__ == "__main__":
    main()
