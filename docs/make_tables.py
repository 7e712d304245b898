"""python -m docs.make_tables: rewrites the tables in the docs that come from the code."""

import re
from pathlib import Path

from acttui.data.catalogue import BUILT_IN
from acttui.net.activations import ACTIVATIONS
from acttui.net.initializers import INITIALIZERS
from acttui.protocol.kinds import show_value
from acttui.scenario.scenario import Scenario
from acttui.scenario.settings import CHANGEABLE, SETTINGS, Settings
from acttui.subjects.builtin.launch import Launch
from acttui.subjects.builtin.subject import BuiltIn
from acttui.ui.keys import key_groups

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def code(text):
    return f"`{text}`" if text else ""


def alpha(activation):
    return show_value(activation.alpha.default) if activation.alpha else ""


def keys():
    """Those of the built-in network, which is opened but neither trained nor saved."""
    return key_groups(BuiltIn(Launch(Scenario())).opened(1))


MID_RUN = {"run": "no", "network": "yes", "layer": "yes, by layer"}
TABLES = {
    "keys": table(
        ["", "key", "action"],
        [
            [group * (at == 0), " ".join(map(code, key.shown.split())), key.help]
            for group, its_keys in keys().items()
            for at, key in enumerate(its_keys)
        ],
    ),
    "settings": table(
        ["section", "key", "default", "meaning", "takes", "changes mid-run"],
        [
            [
                it.section,
                code(name),
                code(show_value(getattr(Settings(), name, None))),
                it.help,
                it.kind.wants,
                MID_RUN[it.scope],
            ]
            for name, it in (SETTINGS | CHANGEABLE).items()
        ],
    ),
    "activations": table(
        ["activation", "f(z)", "default α"],
        [[code(name), it.formula, alpha(it)] for name, it in ACTIVATIONS.items()],
    ),
    "inits": table(
        ["init", "draws"], [[code(name), it.summary] for name, it in INITIALIZERS.items()]
    ),
    "sets": table(
        ["source", "what it is"], [[code(name), text] for name, text in BUILT_IN.items()]
    ),
}


def refreshed(text):
    marked = r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda it: f"{it[1]}\n{TABLES[it[2]]}\n{it[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
