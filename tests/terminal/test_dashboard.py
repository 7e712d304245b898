"""The real program on a pty."""

import os
import re
import time
import tomllib
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import acttui as api
from acttui.crew import usable_cores
from tests.support import runs
from tests.support.terminal import DOWN, END, LEFT, acttui


def restored(terminal):
    output = terminal.output.decode(errors="replace")
    return (
        terminal.mode() == terminal.mode_before
        and output.rindex("\x1b[?1049l") > output.rindex("\x1b[?1049h")
        and output.rindex("\x1b[?25h") > output.rindex("\x1b[?25l")
        and not re.search(r"\^\[|Traceback", terminal.after_exit)  # no answer was echoed by the tty
    )


def test_keys_change_the_screen_and_the_weights():
    with acttui(
        "run", "--speed", "500", "--record", "run.toml", "--save-weights", "w.safetensors"
    ) as terminal:
        terminal.wait_until(lambda: terminal.step() > 20)
        terminal.press("]", "relu has no α")
        for key, shown in (
            ("a", "activation leaky_relu"),
            ("]", "α 0.03"),
            ("i", "init xavier"),
            ("+", "lr 0.01 "),
        ):
            terminal.press(key, shown)
            terminal.wait_steps(30)
        terminal.press(DOWN + DOWN + "o", r"optimizer adamw +↑↓ layer 2")
        terminal.press(" ", "paused")
        step = terminal.step()
        terminal.idle(0.3)
        shown_loss = terminal.wait_for(r"Loss ─ train (\S+)")[1]
        assert terminal.quit() == 0
        assert restored(terminal)

    recorded = tomllib.loads(Path("run.toml").read_text())["event"]
    assert [{k: v for k, v in it.items() if k != "step"} for it in recorded] == [
        {"activation": "leaky_relu"},
        {"alpha": 0.03},
        {"init": "xavier"},
        {"lr": 0.01},
        {"layer": 2, "optimizer": "adamw"},
    ]
    replayed = api.replay("run.toml")
    saved = runs.result(weights="w.safetensors", activation="leaky_relu", alpha=0.03, steps=0)
    assert (replayed.step, replayed.weights_sha256) == (step, saved.weights_sha256)
    assert float(shown_loss) == pytest.approx(replayed.train_loss, rel=0.05)
    assert replayed.weights_sha256 != runs.result(steps=step).weights_sha256


def test_it_opens_learning_and_invites_an_experiment_that_works():
    with acttui(size=(80, 24)) as terminal:
        terminal.wait_for(r"▶ step(.|\n)*Try it: press \+ six times")
        terminal.press(">>>>++++++", r"rate is too high(.|\n)*F finds a fix(.|\n)*u goes back")
        terminal.press("F", r"✓ The smallest cure.*back to step")
        terminal.press("\x1b", "Nothing was changed")
        terminal.press("u", r"lr 0.001 (.|\n)*Just before the 6 presses")
        terminal.press(LEFT, "paused")
        assert terminal.quit() == 0


def test_a_click_that_hits_nothing_leaves_the_field_its_focus():
    with acttui("run", "--paused") as terminal:
        terminal.wait_for("paused")
        terminal.press(":lr=", "Type settings")
        terminal.click(terminal.screen.columns + 9, 0)  # as from before the terminal shrank
        terminal.press("0.25\r", "lr 0.25")


def test_dialogs():
    with acttui("run", "--paused") as terminal:
        terminal.wait_for("paused")
        terminal.press(":activation=elx\x7fu lr=3e-2\ro", r"activation elu.*lr 0.03.*adamw")
        terminal.press(":lr=-1\r", "lr must be")
        terminal.press("f\r", "C elu")
        terminal.press(DOWN + "\r", "Going on with leaky_relu")
        terminal.press("e", "These start a new run")
        terminal.press("\t5,5,5\r", "2-5-5-5-1")
        terminal.press("?", "next activation")
        terminal.send("\x1b")
        terminal.wait_until(lambda: "next activation" not in terminal.text)
        terminal.press("w", "this screen as SVG")
        terminal.press("mine.toml\r", "Wrote mine.toml")
        terminal.press("wmine.toml\r", "exists; enter again")
        terminal.press("\x1b[A" + "screen.svg\r", "Wrote screen.svg")
        terminal.press("wnet.safetensors\r", "Wrote net.safetensors")
        terminal.press("\x10", "Search for commands")
        terminal.press("flow view", "key 4")
        terminal.press("\r", "Gradient norm")
        assert terminal.quit() == 0
    assert api.load_scenario("mine.toml").settings.hidden == (5, 5, 5)
    assert "0.weight" in load_file("net.safetensors")
    assert "Loss" in Path("screen.svg").read_text("utf-8")


def test_w_never_replaces_the_runs_own_data():
    Path("t.csv").write_bytes(before := Path(runs.table("dup")).read_bytes())
    with acttui("run", "t.csv", "--paused") as terminal:
        terminal.wait_for("paused")
        terminal.press("wt.csv\r\r", "is an input")
    assert Path("t.csv").read_bytes() == before


def test_a_what_if_forks_at_the_step_that_its_dialog_names():
    with acttui("run", "--speed", "2000") as terminal:
        terminal.wait_until(lambda: terminal.step() > 100)
        terminal.press("f", "What if, from step")
        terminal.idle(1)
        named = terminal.wait_for(r"What if, from step ([\d,]+)")[1]
        terminal.idle(0.5)
        terminal.press("\r", "Futures")
        terminal.press("5", f"{named}  ╭ branch 2")


def test_a_recording_says_where_the_earlier_runs_are():
    with acttui("run", "--record", "r.toml") as terminal:
        terminal.wait_for("▶ step")
        first = terminal.press(":seed=1\r", r"stays saved as (\w+)")[1]
        assert terminal.quit() == 0
        assert f"acttui export {first} --out" in terminal.after_exit


def test_a_new_run_asks_first_if_the_old_one_cannot_be_saved():
    Path("xdg_state_home").write_text("a file in the way")
    with acttui("run") as terminal:
        terminal.wait_until(lambda: terminal.step() > 5)
        terminal.press(":hidden=7\r", "Leave this run")
        terminal.press("n", r"(?s)\A(?!.*Leave this run).*2-32-32-1")
        terminal.press(":hidden=7\r", "Leave this run")
        terminal.press("y", r"2-7-1(.|\n)*was not saved")


def test_a_cursor_report_that_arrives_in_two_parts_is_no_key():
    with acttui("run", "--paused") as terminal:
        terminal.wait_for("paused")
        terminal.press("...", "step 3")
        for cut in range(1, 7):
            terminal.idle(0.3)
            terminal.send("\x1b[2;40R"[:cut])
            terminal.idle(0.3)
            terminal.send("\x1b[2;40R"[cut:])
        terminal.press("+", "lr 0.01")
        assert (terminal.step(), "Prediction" in terminal.text) == (3, True)


def test_the_mouse():
    with acttui("run", "--steps", "300", "--speed", "max") as terminal:
        terminal.wait_for("finished")
        terminal.click(40, 8)
        terminal.wait_for(r"paused step 1\d\d of 300")
        terminal.click(terminal.line(35).index("units"), 35)
        terminal.wait_for("Unit 1 ")
        terminal.click(12, 3)
        terminal.wait_for(r"Unit [2-9] ")


def test_the_last_step_leaves_the_dashboard_open_and_able_to_go_on():
    with acttui("run", "linear-collapse", "--speed", "max") as terminal:
        terminal.wait_for(r"finished step 1,000(.|\n)*activation relu")
        terminal.send(" ")
        terminal.wait_until(lambda: terminal.step() > 1000)


@pytest.mark.parametrize(
    ("arguments", "state", "key"),
    [
        (["--speed", "max"], "▶", "q"),
        (["--paused"], "paused", "\x03"),
        (["--data", "sine", "--optimizer", "sgd", "--lr", "50"], "diverged", "q"),
    ],
)
def test_quitting(arguments, state, key):
    with acttui("run", *arguments, round_trip=0.2) as terminal:
        terminal.wait_for(state + " step")
        assert terminal.quit(key) == 0
        assert restored(terminal)
        assert re.search(r"at step(.|\n)*train loss(.|\n)*acttui resume", terminal.after_exit)


def test_a_slow_file_shows_progress_and_can_be_left():
    os.mkfifo("slow.csv")  # nothing is ever written to it
    with acttui("run", "--data", "slow.csv") as terminal:
        terminal.wait_for("reading slow.csv… 0%")
        assert terminal.quit() == 0
        assert restored(terminal)
        assert "Stopped while loading" in terminal.after_exit


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["--lr", "-1"], "lr must be"), (["--data", "gone.csv"], "No such file")],
)
def test_bad_input_on_a_terminal(arguments, said):
    with acttui("run", *arguments) as terminal:
        assert terminal.wait_exit() == 2
        assert said in terminal.after_exit
        assert terminal.mode() == terminal.mode_before


def test_a_terminal_that_is_too_small_recovers():
    with acttui(size=(20, 5)) as terminal:
        terminal.wait_for("Too small")
        terminal.resize(100, 30)
        terminal.wait_for("Prediction")
        terminal.resize(20, 5)
        terminal.wait_for("Too small")
        terminal.resize(80, 24)
        terminal.wait_for("Prediction")
        assert terminal.quit() == 0


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "linux", "COLORTERM": ""}])
def test_plain_terminals(env):
    with acttui(env=env) as terminal:
        terminal.wait_until(lambda: terminal.step() > 10)
        terminal.press("?", "next activation")
        assert not re.search(rb"[34]8;[25];", terminal.output)
        assert bool(re.search("[\u2801-\u28ff]", terminal.output.decode(errors="replace"))) == (
            "NO_COLOR" in env
        )
        assert terminal.quit("\x03") == 0


def test_a_dumb_terminal_runs_headless():
    with acttui("run", "--steps", "10", env={"TERM": "dumb"}) as terminal:
        assert terminal.wait_exit() == 0
        assert b"PASS" in terminal.output
        assert b"\x1b" not in terminal.output


def test_theme_and_glyphs_are_remembered():
    with acttui() as terminal:
        terminal.wait_for("╭")
        terminal.press("tg", "┌")
        terminal.quit()
    with acttui() as terminal:
        terminal.wait_for("┌")
        terminal.wait_until(lambda: terminal.screen.buffer[4][2].bg == "fbfaf7")


def test_nothing_is_written_while_paused():
    with acttui("run", "--paused") as terminal:
        terminal.wait_for("paused")
        terminal.idle(1)
        written = len(terminal.output)
        terminal.idle(1.5)
        assert len(terminal.output) == written


def test_a_terminal_that_never_answers_gets_frames():
    with acttui(answers=False) as terminal:
        terminal.wait_until(lambda: terminal.step() > 100)
        assert terminal.output.count(b"\x1b[6n") == 1
        assert terminal.quit() == 0


def test_a_stalled_terminal_does_not_stop_training():
    with acttui("run", "--speed", "max", "--steps", "30000") as terminal:
        terminal.wait_for("▶ step")
        journal = Path("xdg_state_home/acttui/runs")
        deadline = time.monotonic() + 60
        while not any('"position":[30000' in it.read_text() for it in journal.glob("*/run.json")):
            assert time.monotonic() < deadline  # the terminal is not being read meanwhile
            time.sleep(0.1)
        terminal.press(END, "finished")


def test_a_lesson_played_by_its_keys():
    with acttui("learn", size=(80, 24)) as terminal:
        terminal.wait_for("Extra linear layers don't help")
        terminal.press("\r", "On the right is XOR")
        terminal.press("\r", "No better than a coin")
        terminal.press("\t\t\t\r", r"You predicted it(.|\n)*loss stops at 0.693")
        terminal.press("\r", "Press a to switch")
        terminal.press("A", "sine")  # not what was asked
        terminal.press(" ", "You are exploring")
        terminal.press("b", "loss stops at 0.693")
        terminal.press("\r", "Press a to switch")
        loss = terminal.press("a", r"Now the loss is ([\d.]+\d)")[1]
        assert float(loss) == pytest.approx(
            api.replay("lesson-1-linear-layers").train_loss, rel=0.01
        )
        terminal.press("\r", "How ReLU solves XOR")
        assert terminal.quit("\x03") == 0


def test_a_repair_is_checked_by_its_expectations():
    with acttui("learn", "lesson-10b-repair") as terminal:
        terminal.wait_for("Goal: ○ test_accuracy")
        assert "init_bias 0" not in terminal.text  # the model answer is not on the chart
        terminal.press(":init_bias=0.1\r", "bias 0.1")
        terminal.press(">>> ", "Repaired!")


def test_ctrl_c_keeps_what_a_comparison_has_finished():
    with acttui(
        "compare",
        "xor",
        "--vary",
        "lr=0.01,0.1",
        "--seeds",
        "100000",
        "--steps",
        "50",
        "--csv",
        "c.csv",
    ) as terminal:
        terminal.wait_until(
            lambda: re.search(
                r"(\d{3}|\d,\d{3}) of 200,000 runs", terminal.text.replace("100 of", "")
            )
        )
        terminal.idle(1)
        assert terminal.quit("\x03") == 130
        done = re.search(r"Interrupted after ([\d,]+) runs(.|\n)*best first", terminal.after_exit)[
            1
        ]
    assert abs(len(Path("c.csv").read_text().splitlines()) - 1 - int(done.replace(",", ""))) <= 1


def test_a_comparison_notices_a_killed_process(needs):
    needs(usable_cores() > 1, "two cores")
    with acttui("compare", "xor", "--steps", "10000000") as terminal:
        terminal.wait_for("of 10 runs")
        childless = (process for process in terminal.family() if not process.children())
        max(childless, key=lambda process: process.cpu_times().user).kill()
        assert terminal.wait_exit() == 2
        assert "was killed" in terminal.after_exit


def test_keys_that_arrive_together_with_q_all_count():
    with acttui("run", "--paused", "--hidden", "4", "--steps", "9") as terminal:
        terminal.wait_for("paused")
        terminal.press("5a..", r"▶ +2 +╰ latest")
        terminal.press(":layer=1 hidden=3\r", "hidden is set for the whole run")
        assert terminal.quit(":seed=1\r..a.q") == 0
        assert "prelu" in terminal.after_exit
        assert "Warning" not in terminal.after_exit
