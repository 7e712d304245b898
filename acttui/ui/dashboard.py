"""What each key and click does."""

from pathlib import Path

from msgspec.structs import replace
from textual import events

from acttui.errors import InputError
from acttui.protocol import commands
from acttui.protocol.messages import LessonOver, Notice, Question, Report
from acttui.ui.pointing import Pointing
from acttui.ui.views import VIEWS
lazy from acttui.ui.dialogs.confirm import YesOrNo
lazy from acttui.ui.dialogs.edit import EditForm
lazy from acttui.ui.dialogs.lessons import LessonMenu
lazy from acttui.ui.dialogs.reader import findings_screen, help_screen
lazy from acttui.ui.dialogs.save import SCREEN, SaveForm, guard_for
lazy from acttui.ui.dialogs.settings_line import SettingsLine
lazy from acttui.ui.dialogs.what_if import WhatIfForm


class Dashboard(Pointing):
    async def action_press(self, name: str) -> None:
        does = self.keys[name].does if name in self.keys else None
        if isinstance(does, commands.Command):
            self.send(replace(does, layer=self.chosen.layer) if hasattr(does, "layer") else does)
        elif does:
            await self.run_action(does)

    def on_key(self, event: events.Key) -> None:
        """One that does nothing here would bubble up late, and act in a dialog opened meanwhile."""
        event.stop()

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        if action := self.canvas.action_at(event.screen_x, event.screen_y):
            await self.run_action(action)

    async def on_mouse_move(self, event: events.MouseMove) -> None:
        action = self.canvas.action_at(event.screen_x, event.screen_y) if event.button else None
        if action and action.startswith("place_example"):
            await self.run_action(action)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def receive(self, report: Report) -> None:
        if isinstance(report, Question):
            self.call_later(self.ask, YesOrNo(report))
        elif isinstance(report, LessonOver):
            self.call_later(self.action_lessons, report.next_lesson, has_ended=True)
        else:
            super().receive(report)

    def action_jump(self, branch: int, step: int, made: int) -> None:
        self.send(commands.Jump(branch, step, made))

    def action_seek(self, column: int, columns: int, last_step: float) -> None:
        if frame := self.frame:
            step = min(round((column + 0.5) / columns * last_step), frame.end)
            self.action_jump(frame.branch, step, sum(it.step <= step for it in frame.marks))

    def action_choose_future(self, index: int) -> None:
        self.send(commands.ChooseFuture(index))

    def action_choose_answer(self, number: int | None = None) -> None:
        if self.frame and self.frame.card:
            self.send(commands.ChooseAnswer(number))

    def action_tab(self) -> None:
        card = self.frame and self.frame.card
        if self.chosen.view != "network" or (card and card.is_asking):
            self.action_choose_answer()
        else:
            self.action_next_column(1)

    def action_view(self, name: str) -> None:
        self.chosen.view, self.chosen.row, self.chosen.zoom = name, None, None
        self.redraw()

    def action_zoom(self) -> None:
        order = [*(self.page.panels if self.page and self.page.panels else ["all"]), None]
        now = self.chosen.zoom
        self.action_zoom_to(order[(order.index(now) + 1) % len(order)] if now in order else None)

    def action_zoom_to(self, panel: str | None) -> None:
        self.chosen.zoom = panel
        self.redraw()

    def action_move(self, direction: int) -> None:
        chosen, frame = self.chosen, self.frame
        if frame and frame.is_a_race and chosen.shown_view(frame) == "overview":
            self.send(commands.NextFuture(direction))
        elif chosen.view == "network":
            chosen.pointer.next_unit(direction)
            self.redraw()
        elif VIEWS[chosen.view].is_list:
            onward = -direction if VIEWS[chosen.view].starts_at_the_end else direction
            chosen.row = max((chosen.row or 0) + onward, 0)
            self.redraw()
        elif frame:
            places = len(frame.reading.layers) + 1  # the first is all of them
            chosen.layer = ((chosen.layer or 0) + direction) % places or None
            self.redraw()

    def action_choose_layer(self, layer: int) -> None:
        if self.frame and layer <= len(self.frame.reading.layers):
            self.chosen.layer = None if layer == self.chosen.layer else layer
            self.redraw()

    def action_choose_item(self, first: int, x: int = 0, item_width: int = 1) -> None:
        self.chosen.item, self.chosen.moved, self.chosen.logits = first + x // item_width, {}, ()
        self.redraw()

    def action_next_item(self, direction: int) -> None:
        self.action_choose_item(self.chosen.item + direction)

    def action_log_scale(self) -> None:
        self.chosen.log_loss = not self.chosen.log_loss
        self.redraw()

    def action_measure(self) -> None:
        self.chosen.shows_score = not self.chosen.shows_score
        self.redraw()

    def action_choose_row(self, row: int) -> None:
        self.chosen.row = row
        self.redraw()

    @property
    def listed(self) -> list[str]:
        return self.page.listed if self.page else []

    def action_take(self, row: int) -> None:
        if row < len(self.listed):
            self.send(commands.Steer({"activation": self.listed[row]}, self.chosen.layer))

    def action_pin(self) -> None:
        chosen = self.chosen
        if self.listed:
            name = self.listed[min(chosen.row or 0, len(self.listed) - 1)]
            others = tuple(it for it in chosen.pinned if it != name)
            chosen.pinned = others if name in chosen.pinned else (*others[-2:], name)
            self.redraw()

    def _show_draft(self, formula: str) -> None:
        if formula != self.chosen.draft:
            self.chosen.draft = formula
            self.redraw()

    def action_fix(self) -> None:
        self.chosen.view, self.chosen.zoom = "overview", None
        self.send(commands.Fix())

    async def action_enter(self) -> None:
        if self.frame and self.frame.is_a_race:
            self.send(commands.EndWhatIf(adopt=True))
        elif self.frame and self.frame.card and not (self.page and self.page.takes_enter):
            self.send(commands.TurnPage(1))
        elif self.page and self.page.on_enter:
            await self.run_action(self.page.on_enter)

    def action_page_back(self) -> None:
        if self.frame and self.frame.card:
            self.send(commands.TurnPage(-1))

    def action_escape(self) -> None:
        if self.frame and self.frame.is_a_race:
            self.send(commands.EndWhatIf(adopt=False))
        elif self.chosen.view == "network" and self.chosen.pointer.let_go():
            self.redraw()
        elif self.chosen.logits:
            self.chosen.logits = ()
            self.redraw()
        elif self.chosen.zoom:
            self.action_zoom_to(None)
        elif self.chosen.view == "gallery":
            self.action_view("overview")
        else:
            self.chosen.layer = None
            self.tell(None)

    async def action_lessons(self, first: int = 0, has_ended: bool = False) -> None:
        if self.run:
            in_lesson = bool(self.frame and self.frame.card) and not has_ended
            done = self.frame.lessons_done if self.frame else {}
            await self.ask(LessonMenu(self.run.info.lessons, done, first, in_lesson))

    async def action_type_settings(self) -> None:
        if self.run and self.frame:
            names = [layer.name for layer in self.frame.reading.layers]
            await self.ask(
                SettingsLine(
                    self.run.info.controls,
                    self.chosen.layer,
                    names,
                    self.run.can(commands.GoTo),
                    self._show_draft,
                )
            )

    async def action_edit(self) -> None:
        if self.run and self.frame:
            await self.ask(EditForm(self.run.info, self.frame))

    async def action_what_if(self) -> None:
        def fork(command: commands.WhatIf) -> None:
            self.chosen.view, self.chosen.zoom = "overview", None
            self.send(command)

        if self.run and self.frame:
            form = WhatIfForm(self.run.info, self.frame, self.chosen.layer)
            await self.ask(form, fork, hold=True)

    async def action_save(self) -> None:
        if not (self.run and self.frame):
            return
        info = self.run.info

        def save_screen(export: commands.Export) -> None:
            try:
                output = guard_for(info, export.overwrite).allow(Path(export.path))
                output.write(self.app.export_screenshot())
                self.tell(Notice(f"Wrote {export.path}."))
            except InputError as error:
                self.tell(Notice(str(error), is_error=True))

        def write(export: commands.Export) -> None:
            if export.kind == SCREEN.name:
                self.call_after_refresh(save_screen, export)
            else:
                self.send(export)

        await self.ask(SaveForm(info, self.frame.step), write, hold=True)

    async def action_help(self) -> None:
        if self.run:
            await self.ask(help_screen(self.run))

    async def action_diagnosis(self) -> None:
        frame = self.frame
        if self.run and frame and not (frame.card and frame.card.hides_findings):
            await self.ask(findings_screen(self.run, frame))
