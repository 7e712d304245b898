"""The dashboard before its first frame, with a server that starts only when the test says."""

import asyncio
from multiprocessing import Pipe
from pathlib import Path
from threading import Thread

from acttui.subjects.builtin.launch import Launch
from acttui.subjects.builtin.subject import BuiltIn
from acttui.subjects.server import Server, loading_screen
from acttui.ui.app import Acttui
from tests.support import pages, runs
from tests.support.desk import text_of


def table_scenario():
    Path("t.csv").write_text("x,species\n" + "1,a\n2,b\n" * 50)
    return runs.scenario(source="t.csv", hidden=[4], steps=9)


def test_every_stage_of_loading_is_shown_however_soon_it_follows_the_last():
    pipe = pages.Pipe()
    BuiltIn(Launch(table_scenario(), 1, paused=True), loading_screen(pipe))
    stages = [*dict.fromkeys(report.doing for report in pipe.reports())]
    assert stages == ["reading t.csv", "reading rows", "reading columns", "scaling"]


def test_keys_typed_before_the_first_frame_all_count_and_leave_the_greeting():
    ours, theirs = Pipe()
    server = Thread(target=Server(pages.built_in(table_scenario()), theirs).run, daemon=True)
    app = Acttui(ours)

    async def play():
        async with app.run_test(size=(120, 36)) as pilot, asyncio.timeout(60):
            await pilot.press("5", "a", ".", ".")
            assert "q quits" in text_of(app.dashboard)
            server.start()
            while "▶ 2 ╰ latest" not in text_of(app.dashboard):
                await pilot.pause(0.01)
            assert "0 ├ leaky_relu" in text_of(app.dashboard)
            assert "Predicting species" in text_of(app.dashboard)
            await pilot.press("q")

    asyncio.run(play())
    server.join()
