"""Opening a dialog over the display, and acting on its answer."""

from typing import Any

from acttui.errors import InputError
from acttui.protocol import commands
from acttui.protocol.messages import Notice, Report, Update
from acttui.ui.display import Display
lazy from acttui.ui.dialogs.dialog import Dialog


class Asking(Display):
    """Dialogs are imported when opened, which keeps their widgets out of the start-up time."""

    _holding: Dialog[Any] | None = None

    def receive(self, report: Report) -> None:
        if isinstance(report, Update) and self._holding:
            self._holding.show_step(report.frame.step)
        super().receive(report)

    async def ask(self, dialog: Dialog[Any], then: Any = None, hold: bool = False) -> None:
        """Open a dialog. Unless it is cancelled, its answer is a command, or goes to `then`.

        One that is about this step can `hold` the run there.
        """
        holds = hold and self.run is not None and self.run.can(commands.Hold)

        def answered(answer: Any) -> None:
            if isinstance(answer, InputError):
                self.tell(Notice(str(answer), is_error=True))
            elif answer is not None:
                (then or self.send)(answer)
            if holds:
                self._holding = None
                self.send(commands.Hold(on=False))

        if holds:
            self._holding = dialog
            self.send(commands.Hold(on=True))
        await self.app.push_screen(dialog, answered)
