"""A teacher's lesson in two parts: a question, and then a question and a repair."""

from pathlib import Path

FIRST = """
title = "Week 3"
steps = 50
next = "two.toml"
[data]
source = "moons"
[[page]]
text = "Welcome to week 3."
[[page]]
text = "Will it learn?"
choices = ["Yes", "No"]
answer = 1
[[page]]
step = 50
text = "SECRET: it does."
[[expect]]
metric = "train_accuracy"
min = 0.777
"""
SECOND = """
# SECRET: the biases
title = "Stuck"
steps = 400
lock = ["lr", "hidden", "edit"]
hide_findings = true
[data]
source = "rows.csv"
[model]
hidden = [8]
init_bias = -9
[train]
lr = 0.02
[[page]]
step = 60
text = "Why is it stuck?"
choices = ["Rate", "Depth", "Dead units"]
answer = 3
[[page]]
step = 60
text = "Mend it."
repair = true
[[event]]
step = 60
init_bias = 0.125
note = "SECRET"
[[page]]
step = 400
text = "SECRET: the biases were -9."
[[expect]]
step = 60
metric = "dead_units"
equals = true
[[expect]]
metric = "train_accuracy"
min = 0.95
"""


def teachers_lesson():
    Path("teacher").mkdir()
    rows = [f"{a},{b},{'in' if a + b > 0 else 'out'}" for a in range(-5, 6) for b in range(-5, 6)]
    Path("teacher/rows.csv").write_text("\n".join(["a,b,side", *rows]))
    Path("teacher/one.toml").write_text(FIRST)
    Path("teacher/two.toml").write_text(SECOND)
    return "teacher/one.toml"
