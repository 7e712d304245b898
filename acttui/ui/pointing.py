"""What the keys and clicks of the network view do: choosing, editing and moving the example."""

from collections.abc import Callable

from acttui.errors import InputError
from acttui.protocol.commands import NudgeWeight, SetWeights, WeightValue
from acttui.protocol.messages import Notice
from acttui.ui.asking import Asking
from acttui.ui.network.pointer import Pointer
lazy from acttui.ui.dialogs.numbers import NumbersLine

_MOVES_ACROSS, _MOST_TYPED = 30, 12
Numbers = tuple[float, ...]


class Pointing(Asking):
    def _pointer(self) -> Pointer:
        """A key that is about the network opens its view."""
        if self.chosen.view != "network":
            self.chosen.view, self.chosen.zoom = "network", None
        return self.chosen.pointer

    def action_point_at(self, column: int, unit: int, input: int | None = None) -> None:
        self._pointer().choose(column, unit, input)
        self.redraw()

    def action_next_column(self, direction: int) -> None:
        if self.chosen.view == "network":
            self.chosen.pointer.next_column(direction)
            self.redraw()

    def action_next_weight(self, direction: int) -> None:
        self._pointer().next_weight(direction)
        self.redraw()

    def action_follow(self, direction: int) -> None:
        self._pointer().follow(direction)
        self.redraw()

    def action_nudge_weight(self, direction: int) -> None:
        if weight := self._pointer().weight:
            self.send(NudgeWeight(weight, 1 if direction > 0 else -1))
        else:
            self.tell(Notice("first choose a weight, with `c` or a click", is_error=True))

    def _show_the_example(self) -> None:
        if self.chosen.view != "output" and (pointer := self._pointer()).stage is None:
            pointer.go_to_stage(pointer.last)
        self.chosen.logits = ()
        self.redraw()

    def action_place_example(self, *inputs: float) -> None:
        self.chosen.moved = dict(enumerate(inputs))
        self._show_the_example()

    def action_move_example(self, axis: int, direction: int) -> None:
        if self.page and self.page.example:
            x, span = self.page.example
            if axis < len(x):
                step = float(span[1, axis] - span[0, axis]) / _MOVES_ACROSS
                now = self.chosen.moved.get(axis, float(x[axis]))
                self.chosen.moved[axis] = now + direction * step
        elif self.run and not self.run.info.data.drawable_inputs:
            self.tell(Notice("choose an input in view `8`, and type it with `v`", is_error=True))
            return
        self._show_the_example()

    async def action_type_numbers(self) -> None:
        try:
            if self.chosen.view == "output":
                await self._type_logits()
            elif self._pointer().column:
                await self._type_weights()
            else:
                await self._type_inputs()
        except InputError as error:
            self.tell(Notice(str(error), is_error=True))

    async def _type(
        self, heading: str, example: str, counts: range, then: Callable[[Numbers], None]
    ) -> None:
        asked_of = self.run

        def apply(numbers: Numbers) -> None:
            if self.run is asked_of:
                then(numbers)
            else:
                self.tell(Notice("a new run began meanwhile; type them again", is_error=True))

        self.redraw()
        await self.ask(NumbersLine(heading, example, counts), apply)

    async def _type_logits(self) -> None:
        def show(logits: Numbers) -> None:
            self.chosen.logits = logits
            self.redraw()

        await self._type("Type logits", "0.2 0.45 0.61 0.08", range(2, _MOST_TYPED + 1), show)

    async def _type_inputs(self) -> None:
        assert self.run
        data, pointer = self.run.info.data, self.chosen.pointer
        indexes = range(data.raw_inputs)
        if len(indexes) > 4:
            indexes = indexes[pointer.unit if pointer.column == 0 else 0 :][:1]

        def move(values: Numbers) -> None:
            self.chosen.moved |= dict(zip(indexes, values, strict=True))
            self._show_the_example()

        names = " ".join(map(data.input_name, indexes))
        await self._type("Type the example", names, range(len(indexes), len(indexes) + 1), move)

    async def _type_weights(self) -> None:
        pointer = self.chosen.pointer
        layer, unit = pointer.column or 0, pointer.unit + 1
        inputs = [*range(1, pointer.sizes[layer - 1] + 1), 0]
        if pointer.input is not None:
            inputs = [pointer.input]
        elif len(inputs) > _MOST_TYPED:
            raise InputError("this unit has many weights; first choose one, with `c` or a click")

        def write(values: Numbers) -> None:
            pairs = zip(inputs, values, strict=True)
            self.send(SetWeights(tuple(WeightValue(layer, unit, at, it) for at, it in pairs)))

        names = " ".join(f"w{at}" if at else "bias" for at in inputs)
        whose = "the output" if layer == pointer.last else f"layer {layer}"
        counts = range(len(inputs), len(inputs) + 1)
        await self._type(f"Unit {unit} of {whose}: type {names}", names, counts, write)
