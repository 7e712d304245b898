"""What the user has chosen in the picture of the network. Column 0 is the inputs."""

from dataclasses import dataclass

from acttui.protocol.commands import Weight


@dataclass
class Pointer:
    sizes: tuple[int, ...] = ()
    column: int | None = None
    unit: int = 0
    input: int | None = None
    """The chosen weight of that unit. 0 is its bias."""
    stage: int | None = None
    """How far an example has been followed: up through the columns, and then back down."""

    @property
    def last(self) -> int:
        return len(self.sizes) - 1

    @property
    def weight(self) -> Weight | None:
        if not self.column or self.input is None:
            return None
        return Weight(self.column, self.unit + 1, self.input)

    @property
    def is_on_the_way_back(self) -> bool:
        return self.stage is not None and self.stage > self.last

    def has_value(self, column: int) -> bool:
        return self.stage is not None and column <= self.stage

    def has_gradient(self, column: int) -> bool:
        return self.stage is not None and column >= 2 * self.last + 1 - self.stage

    def choose(self, column: int, unit: int, input: int | None = None) -> None:
        self.column = column % len(self.sizes)
        self.unit, self.input = min(unit, self.sizes[self.column] - 1), input

    def next_unit(self, direction: int) -> None:
        """Past the end of a column lies the next."""
        if self.column is None:
            self.choose(1, 0)
        elif 0 <= self.unit + direction < self.sizes[self.column]:
            self.unit += direction
        else:
            self.choose(self.column + direction, 0 if direction > 0 else max(self.sizes))

    def next_column(self, direction: int) -> None:
        self.choose(1 if self.column is None else self.column + direction, self.unit)

    def next_weight(self, direction: int) -> None:
        """Its inputs in turn, and then the bias."""
        if not self.column:
            self.choose(1, 0)
        assert self.column
        now = self.input if self.input is not None else 0 if direction > 0 else 1
        self.input = (now + direction) % (self.sizes[self.column - 1] + 1)

    def follow(self, direction: int) -> None:
        """Past either end, the example is let go."""
        stages = [*range(2 * self.last + 1), None]
        self.go_to_stage(stages[(stages.index(self.stage) + direction) % len(stages)])

    def go_to_stage(self, stage: int | None) -> None:
        self.stage = stage
        if stage is not None:
            self.choose(min(stage, 2 * self.last + 1 - stage), self.unit)

    def let_go(self) -> bool:
        """Of one thing at a time. False if there was nothing."""
        if self.input is not None:
            self.input = None
        elif self.column is not None:
            self.column, self.unit, self.stage = None, 0, None
        else:
            return False
        return True
