"""Whatever is in a file, the command gives a result or exit 2, never a traceback."""

import gzip
import io
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from acttui import data
from acttui.scenario.file import shipped_scenarios
from acttui.store.folders import state_folder
from acttui.store.kept_data import files_claimed_by
from tests.support import runs
from tests.support.cli import cli
from tests.support.homework import teachers_lesson
from tests.support.sampling import one_in

TOKENS = [
    *(
        b"-1",
        b"0",
        b"1e400",
        b"1e38",
        b"nan",
        b"inf",
        b"true",
        b"9" * 30,
        b"[]",
        b"[[1]]",
        b"{}",
        b'""',
        b'"x"',
    ),
    *(
        b"1979-05-27",
        b",",
        b";",
        b'"',
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\t",
        b"=",
        b"\x1b[2J",
        b"1,5",
        "²٣".encode(),
    ),
]


def mangled(original, rng):
    contents = original
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(contents) + 1)
        words = list(re.finditer(rb'"[^"\n]*"|[\w.-]+', contents))
        lines = contents.split(b"\n")
        match rng.randrange(7):
            case 0:
                contents = contents[:at]
            case 1:
                contents = contents[:at] + bytes([rng.randrange(256)]) + contents[at + 1 :]
            case 2:
                contents = contents[:at] + rng.choice(TOKENS) + contents[at:]
            case 3:
                lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
                contents = b"\n".join(lines)
            case _ if words:
                word = rng.choice(words)
                contents = contents[: word.start()] + rng.choice(TOKENS) + contents[word.end() :]
    return contents


def npz():
    file = io.BytesIO()
    np.savez(file, x=np.arange(24.0).reshape(12, 2), y=np.arange(12) % 2)
    return file.getvalue()


def weights():
    cli("run", "--hidden", "2", "--steps", "0", "--save-weights", "start")
    return Path("start").read_bytes()


def scenario():
    text = shipped_scenarios()["lesson-1-linear-layers"].read_bytes()
    return text.replace(b"1000", b"9").replace(b"300", b"3")


TABLE = b"\n".join(
    (Path(data.__file__).parent / "shipped/penguins.csv").read_bytes().split(b"\n")[::25]
)
NUMBERS = b"1,2.5,0\n3,4,1\n5,6,0\n7,-8,1\n"
FILES = {
    "f.toml": (scenario, "replay f.toml --set steps=9"),
    "f.csv": (lambda: TABLE, "run --data f.csv --steps 2"),
    "n.csv": (lambda: NUMBERS, "run --data n.csv --steps 2"),
    "f.csv.gz": (lambda: gzip.compress(TABLE, mtime=0), "run --data f.csv.gz --steps 2"),
    "f.npz": (npz, "run --data f.npz --steps 2"),
    "f.safetensors": (weights, "run --hidden 2 --set weights=f.safetensors --steps 2"),
}


def survives(path, original, command, tries):
    rng, statuses = random.Random(path.name), set()
    for _ in range(tries):
        path.write_bytes(mangled(original, rng))
        ran = cli(*command.split())
        assert ran.status in (0, 1, 2)
        assert "\x1b" not in ran.out + ran.err
        assert ran.err.count("\n") == (ran.status == 2) or (
            ran.status == 0 and "predict" in command
        )
        statuses.add(ran.status)
    assert 2 in statuses


@pytest.mark.parametrize("name", one_in(2, FILES))
def test_mangled_inputs(name, long):
    make, command = FILES[name]
    survives(Path(name), make(), command, 5000 if long else 200)


@pytest.mark.parametrize("name", ["run.json", "curves.safetensors"])
def test_mangled_saved_runs(name, long):
    path = runs.saved(runs.event(3, lr=0.1), at=5).folder / name
    command = "export latest --metrics m.csv --force"
    survives(path, path.read_bytes(), command, 5000 if long else 100)


def test_mangled_rows_to_predict(long):
    cli("run", "penguins", "--steps", "2", "--save-weights", "w.safetensors")
    survives(Path("f.csv"), TABLE, "predict w.safetensors f.csv", 5000 if long else 200)


def test_mangled_weights_to_predict_with(long):
    cli("run", "penguins", "--hidden", "2", "--steps", "2", "--save-weights", "w.safetensors")
    Path("rows.csv").write_bytes(TABLE)
    path = Path("w.safetensors")
    survives(path, path.read_bytes(), "predict w.safetensors rows.csv", 5000 if long else 200)


def test_mangled_prepared_data(long):
    (path,) = files_claimed_by(runs.saved(samples=8).folder)
    command = "run --data d.safetensors --steps 2"
    survives(Path("d.safetensors"), path.read_bytes(), command, 5000 if long else 100)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("recording.toml", "replay recording.toml --set steps=80"),
        ("class/week-2.toml", "export class/week.toml --handout again/week.toml --force"),
        ("weights.safetensors", "predict weights.safetensors new.csv"),
        ("*/*/runs/*/watched.json", "attach"),
        ("*/*/runs/*/frames.msgpack", "attach"),
    ],
)
def test_mangled_files_of_each_other_kind(name, command, long):
    shutil.copytree(runs.FIXTURES / "stored-by-0.2", ".", dirs_exist_ok=True)
    shutil.copytree("state", state_folder())
    (path,) = Path().glob(name)
    survives(path, path.read_bytes(), command, 2000 if long else 40)


def test_mangled_hand_ins_each_get_a_row(long):
    whole, rng = (runs.FIXTURES / "stored-by-0.2/ada.toml").read_bytes(), random.Random(0)
    Path("in").mkdir()
    for number in range(count := 3000 if long else 15):
        Path(f"in/{number}.toml").write_bytes(mangled(whole, rng))
    ran = cli("grade", teachers_lesson(), "in", "--json")
    assert (ran.status, len(ran.objects)) == (0, count)
    assert "refused" in {row["status"] for row in ran.objects}
