"""What each key and click does."""

from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.binding import BindingType

from acttui.errors import InputError
from acttui.guard import Guard
from acttui.live import commands
from acttui.live.frame import Frame, Notice, Question
from acttui.ui import keys
from acttui.ui.display import Display
from acttui.ui.lesson import open_lesson
from acttui.ui.views import VIEWS

if TYPE_CHECKING:
    from acttui.ui.dialogs.dialog import Dialog


class Dashboard(Display):
    """Dialogs are imported when opened, which keeps their widgets out of the start-up time."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.BINDINGS]
    _holding: "Dialog[Any] | None" = None

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        if action := self.canvas.action_at(event.screen_x, event.screen_y):
            await self.run_action(action)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def receive(self, message: object) -> None:
        if isinstance(message, Question):
            from acttui.ui.dialogs.confirm import Confirm

            self.call_later(self._ask, Confirm(message))
            return
        if isinstance(message, Frame) and self._holding:
            self._holding.show_step(message.position.step)
        super().receive(message)

    async def _ask(self, dialog: "Dialog[Any]", then: Any = None, hold: bool = False) -> None:
        """Open a dialog. Unless it is cancelled, its answer is a command, or goes to `then`.

        One that is about this step can `hold` the run there.
        """

        def answered(answer: Any) -> None:
            if answer is not None:
                (then or self.send)(answer)
            if hold:
                self._holding = None
                self.send(commands.Hold(on=False))

        if hold:
            self._holding = dialog
            self.send(commands.Hold(on=True))
        await self.app.push_screen(dialog, answered)

    def action_nudge(self, setting: str, direction: int) -> None:
        self.send(commands.Nudge(setting, direction, self.chosen.layer))

    def action_revive(self, method: str) -> None:
        self.send(commands.Steer({"revive": method}, self.chosen.layer))

    def action_pause(self) -> None:
        self.send(commands.TogglePause())

    def action_step(self) -> None:
        self.send(commands.StepOnce())

    def action_speed(self, direction: int) -> None:
        self.send(commands.ChangeSpeed(direction))

    def action_travel(self, direction: int, distance: str = "stride") -> None:
        self.send(commands.Travel(direction, distance))

    def action_undo(self) -> None:
        self.send(commands.Undo())

    def action_restart(self) -> None:
        self.send(commands.Restart())

    def action_jump(self, branch: int, step: int, made: int) -> None:
        self.send(commands.Jump(branch, step, made))

    def action_seek(self, column: int, columns: int, last_step: float) -> None:
        if frame := self.frame:
            step = min(round((column + 0.5) / columns * last_step), frame.end)
            self.action_jump(frame.branch, step, sum(it.step <= step for it in frame.changes))

    def action_choose_future(self, index: int) -> None:
        self.send(commands.ChooseFuture(index))

    def action_choose(self, choice: int) -> None:
        if self.lesson:
            self.lesson.choose(choice)
            self.redraw()

    def action_next_choice(self, direction: int) -> None:
        if self.lesson:
            self.action_choose((self.lesson.choice or 0) + direction)

    def action_view(self, name: str) -> None:
        self.chosen.view, self.chosen.row = name, None
        self.redraw()

    def action_move(self, direction: int) -> None:
        chosen = self.chosen
        if self.frame and self.frame.futures and chosen.view == "overview":
            self.send(commands.NextFuture(direction))
        elif VIEWS[chosen.view].is_list:
            chosen.row = max((chosen.row or 0) + direction, 0)
            self.redraw()
        elif self.run:
            chosen.layer = ((chosen.layer or 0) + direction) % (len(self.run.sizes) - 1) or None
            self.redraw()

    def action_choose_layer(self, layer: int) -> None:
        if self.run and layer < len(self.run.sizes) - 1:
            self.chosen.layer = None if layer == self.chosen.layer else layer
            self.redraw()

    def action_choose_item(self, first: int, x: int = 0, item_width: int = 1) -> None:
        self.chosen.item = first + x // item_width
        self.redraw()

    def action_next_item(self, direction: int) -> None:
        self.action_choose_item(self.chosen.item + direction)

    def action_log_scale(self) -> None:
        self.chosen.log_loss = not self.chosen.log_loss
        self.redraw()

    async def action_enter(self) -> None:
        lesson = self.lesson
        if self.frame and self.frame.futures:
            self.send(commands.EndWhatIf(adopt=True))
        elif lesson is None:
            if self.on_enter_key:
                await self.run_action(self.on_enter_key)
        elif lesson.whereabouts not in ("here", "working"):
            if self.run and self.run.scenario != lesson.scenario:
                self.turn_page(lesson.index)
            else:
                self.action_jump(0, *lesson.position)
        elif not lesson.is_last_page:
            self.turn_page(lesson.index + 1)
        elif lesson.scenario.next:
            self.start_lesson(lesson.scenario.next)
        else:
            self.lesson = None
            self.redraw()
            await self.action_lessons(after=lesson.scenario.name)

    def action_page_back(self) -> None:
        if self.lesson:
            self.turn_page(max(self.lesson.index - 1, 0))

    def action_escape(self) -> None:
        if self.frame and self.frame.futures:
            self.send(commands.EndWhatIf(adopt=False))
        else:
            self.chosen.layer = None
            self.tell(None)

    def start_lesson(self, name: str) -> None:
        try:
            self.lesson = open_lesson(name) if name else None
        except InputError as error:
            self.tell(Notice(str(error), is_error=True))
            return
        if self.lesson:
            self.send(commands.Open(self.lesson.scenario, as_lesson=True))
        self.redraw()

    async def action_lessons(self, after: str = "") -> None:
        from acttui.ui.dialogs.lessons import LessonMenu

        await self._ask(LessonMenu(after, in_lesson=self.lesson is not None), self.start_lesson)

    async def action_type_settings(self) -> None:
        from acttui.ui.dialogs.settings_line import SettingsLine

        await self._ask(SettingsLine(), self._steer_by_line)

    def _steer_by_line(self, answer: dict[str, Any] | InputError) -> None:
        if isinstance(answer, InputError):
            self.tell(Notice(str(answer), is_error=True))
        else:
            self.send(commands.Steer(answer, answer.pop("layer", self.chosen.layer)))

    async def action_edit(self) -> None:
        from acttui.ui.dialogs.edit import EditForm

        if self.frame:
            await self._ask(EditForm(self.frame.settings))

    async def action_what_if(self) -> None:
        from acttui.ui.dialogs.what_if import WhatIfForm

        def fork(command: commands.WhatIf) -> None:
            self.chosen.view = "overview"
            self.send(command)

        if self.frame:
            await self._ask(WhatIfForm(self.frame, self.chosen.layer), fork, hold=True)

    async def action_save(self) -> None:
        from acttui.ui.dialogs.save import SCREEN, SaveForm

        def write(export: commands.Export) -> None:
            if export.kind == SCREEN:
                self.call_after_refresh(self._save_screen, export)
            else:
                self.send(export)

        if self.run and self.frame:
            await self._ask(SaveForm(self.run, self.frame.position.step), write, hold=True)

    def _save_screen(self, export: commands.Export) -> None:
        guard = Guard(self.run.protected if self.run else (), export.overwrite)
        try:
            guard.allow(export.path).write(self.app.export_screenshot())
            self.tell(Notice(f"Wrote {export.path}."))
        except InputError as error:
            self.tell(Notice(str(error), is_error=True))

    async def action_help(self) -> None:
        from acttui.ui.dialogs.reader import help_screen

        await self._ask(help_screen())

    async def action_diagnosis(self) -> None:
        from acttui.ui.dialogs.reader import findings_screen

        if self.frame and not (self.lesson and self.lesson.hides_findings):
            await self._ask(findings_screen(self.frame))
