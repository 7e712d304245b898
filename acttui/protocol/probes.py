"""What a view can ask to see. Only what is on screen is computed, and it rides in the next frame.

A subject answers some of these. A panel whose probe it does not answer is left out. Layers and
units are given by index here.
"""

from typing import Literal

from msgspec import Struct, field

from acttui.arrays import Array
from acttui.protocol.reading import Histogram


class Probe[Answer](Struct, frozen=True, tag=True):
    pass


class Outputs(Probe[list[Histogram]], frozen=True):
    """Histograms of some layers' outputs, without the exact zeros."""

    layers: tuple[int, ...]
    bins: int


class FunctionSeen(Struct, frozen=True):
    formula: str
    z: Array
    value: Array
    slope: Array
    has_flat_tail: bool


class LayerSeen(Struct, frozen=True):
    inputs: Histogram
    function: FunctionSeen
    """Over the range of the inputs."""
    weights: Histogram
    weight_std: float
    steps: Array
    z_quantiles: Array
    alphas: Array | None
    """At those steps, if α is learned."""
    before_norm: Histogram | None = None


class LayerDetail(Probe[LayerSeen], frozen=True):
    layer: int
    input_bins: int
    weight_bins: int


class Draft(Probe[FunctionSeen | str], frozen=True):
    """A formula that is being typed, over a layer's inputs; or what is wrong with it."""

    layer: int
    formula: str


class Exhibit(Struct, frozen=True):
    name: str
    function: FunctionSeen
    range: str
    centred: str
    dies: bool
    saturates: bool
    advice: str


class Gallery(Probe[tuple[list[Exhibit], Histogram]], frozen=True):
    """Every activation over a layer's inputs, and those inputs."""

    layer: int
    bins: int


class UnitWeights(Probe[tuple[Array, float, float]], frozen=True):
    """A unit's incoming weights, its bias, and the norm of its outgoing weights.

    The output layer follows the hidden ones.
    """

    layer: int
    unit: int


class UpdateRatios(Probe[list[float]], frozen=True):
    """For each layer, the size of the next update over the size of its weights."""


class WeightRow(Struct, frozen=True):
    name: str
    shape: tuple[int, ...]
    state: str
    """Empty if it is being trained."""
    is_wrong: bool
    std: float
    grad_norm: float
    update_ratio: float


class WeightRows(Probe[list[WeightRow]], frozen=True):
    """Every matrix, whether or not an activation follows it."""


class Printed(Probe[tuple[list[str], int]], frozen=True):
    """Some lines of a program's own output, ending `back` from the last; and how many are kept."""

    lines: int
    back: int


class Curve(Struct, frozen=True):
    steps: Array
    train: Array
    test: Array
    train_score: Array
    test_score: Array
    dead: Array
    """(samples, layers), like those below."""
    inactive: Array
    grad_norm: Array
    exact: bool
    """Were all of these measured on every row?"""


class CurvesSeen(Struct, frozen=True):
    current: Curve
    worst_batches: tuple[Array, Array]
    validation: tuple[Array, Array, Array]
    """Steps, losses and scores."""
    rates: tuple[Array, Array] | None = None
    """Steps and the highest layer's rate, if a schedule has moved it."""
    others: list[Curve] = field(default_factory=list)
    """The latest other branches, each from where it parts from this one."""
    futures: list[Curve] = field(default_factory=list)


class Curves(Probe[CurvesSeen], frozen=True):
    pass


class UnitTimeline(Probe[tuple[Array, Array]], frozen=True):
    """Steps, and for each whether each of the layer's units was inactive."""

    layer: int


class Moment(Struct, frozen=True):
    """A row of the history list: a branch's start, one of its changes, or its end."""

    branch: int
    parent: int | None
    step: int
    made: int
    kind: Literal["start", "change", "to come", "end", "diverged"]
    label: str
    note: str
    loss: float
    dead: float
    exact: bool


class Moments(Probe[list[Moment]], frozen=True):
    pass


class PredictionMap(Struct, frozen=True):
    span: Array
    """(2, inputs): the low and high edges of the picture."""
    labels: Array
    """What is predicted at each pixel: (height, width), or (width,) for one input."""
    confidence: Array
    """For classes: the predicted class's probability at each pixel."""
    tied: Array
    """Where no class is likelier than the next by more than rounding."""
    points: Array
    point_labels: Array


class Prediction(Probe[PredictionMap], frozen=True):
    width: int
    height: int


class PredictedAgainstActual(Probe[tuple[Array, Array]], frozen=True):
    pass


class UnitResponses(Probe[Array], frozen=True):
    """Some units' outputs over the input space: (units, height, width), or (units, width)."""

    layer: int
    first_unit: int
    units: int
    width: int
    height: int


class FoldSeen(Struct, frozen=True):
    z: Array
    """(2, rows), like y."""
    y: Array
    labels: Array
    divider: Array | None
    """If one logit is read straight off the layer: its two weights and its bias."""


class Fold(Probe[FoldSeen], frozen=True):
    """The data as a layer of two units sees it."""

    layer: int


class Point(Struct, frozen=True):
    """An example: a row of the data, with any of its raw inputs moved."""

    row: int
    moved: tuple[tuple[int, float], ...] = ()


class ExampleSeen(Struct, frozen=True):
    row: int
    held_out: bool
    is_moved: bool
    """If so, its label is that of the nearest training row."""
    x: Array
    hidden: list[Array]
    head: str
    formula: str
    logits: Array
    outputs: Array
    label: float
    predicted: float
    loss_name: str
    loss: float


class Example(Probe[ExampleSeen], frozen=True):
    point: Point


class Softmax(Probe[Array], frozen=True):
    logits: tuple[float, ...]


class Units(Struct, frozen=True):
    """Some neighbours in one column of the network. Column 0 is the inputs."""

    column: int
    first: int
    count: int

    @property
    def indexes(self) -> range:
        return range(self.first, self.first + self.count)


class NodesSeen(Struct, frozen=True):
    responses: Array
    """(units, height, width) over two inputs. Or (units, width): over one, or by the target."""
    weights: Array | None
    """(units, units before), if the column before was asked for too."""


class Nodes(Probe[list[NodesSeen]], frozen=True):
    columns: tuple[Units, ...]
    width: int
    height: int


class Passage(Struct, frozen=True):
    """One example in one column. Each array has a value for each unit."""

    total: Array
    """Wx + b. For the inputs, their raw values."""
    z: Array
    """The same, after any norm."""
    y: Array
    out: Array
    """What the next layer gets: y, and any residual. For the inputs, their scaled values."""
    d_y: Array
    """∂loss/∂y"""
    slope: Array
    d_total: Array

    @property
    def d_z(self) -> Array:
        d_z: Array = self.d_y * self.slope
        return d_z


class Journey(Probe[dict[int, Passage]], frozen=True):
    """An example's way forward and its gradient's way back, by column."""

    point: Point
    columns: tuple[int, ...]
