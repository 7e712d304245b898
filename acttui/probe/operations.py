"""What kind of thing each of torch's functions does, as far as finding activations needs."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    ACTIVATION = auto()
    ARITHMETIC = auto()
    """Element by element, so a part of a hand-written activation, perhaps."""
    PRODUCT = auto()
    """With a weight as an operand, this is a layer."""
    RESHAPE = auto()
    SOFTMAX = auto()
    LOSS = auto()
    OTHER = auto()
    IGNORED = auto()


_BENDS = "erf exp expm1 log log1p abs pow square sqrt rsqrt reciprocal clamp clip clamp_min \
    clamp_max maximum minimum where cos rdiv rtruediv"
_FUSED = "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell"
_NAMES = {
    Kind.ACTIVATION: "relu relu6 leaky_relu prelu elu selu celu gelu silu mish softplus sigmoid \
        special_expit tanh hardtanh hardswish hardsigmoid softsign tanhshrink log_sigmoid \
        softshrink hardshrink threshold sin",
    Kind.ARITHMETIC: f"{_BENDS} add radd sub rsub mul rmul multiply div truediv neg gt ge lt le \
        zeros_like ones_like",
    Kind.PRODUCT: f"{_FUSED} linear bilinear addmm mm bmm baddbmm matmul rmatmul einsum \
        tensordot conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d \
        embedding embedding_bag multi_head_attention_forward",
    Kind.RESHAPE: "view view_as reshape reshape_as flatten unflatten squeeze unsqueeze contiguous \
        transpose swapaxes movedim permute t T mT expand expand_as getitem clone to type type_as \
        float double half bfloat16",
    Kind.SOFTMAX: "softmax log_softmax",
    Kind.LOSS: "cross_entropy nll_loss binary_cross_entropy binary_cross_entropy_with_logits \
        mse_loss l1_loss smooth_l1_loss huber_loss",
    Kind.IGNORED: "size dim numel shape dtype device ndim requires_grad is_cuda is_nested grad \
        grad_fn is_floating_point is_contiguous stride len set _set_grad_enabled",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_IN_PLACE = {f"__i{name}__": name for name in ("add", "sub", "mul", "div", "truediv", "pow")}
_MOVES_AXES = "transpose swapaxes movedim permute t T mT getitem unsqueeze"
_CUTS = "detach data numpy item tolist tensor argmax round sign floor ceil long int gt ge lt le"


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    kind: Kind
    in_place: bool
    bends: bool
    cuts_gradient: bool
    hides_activations: bool
    moves_axes: bool
    keeps_units: bool
    """Does each unit's output depend on that unit alone, and stay zero if it was?"""


_known: dict[object, Operation] = {}


def operation(function: Any) -> Operation:
    return _known.get(function) or _known.setdefault(function, _describe(function))


def _describe(function: Any) -> Operation:
    full = getattr(function, "__name__", "")
    if full == "__get__":  # a property, such as x.T
        full = getattr(function.__self__, "__name__", "")
    name = _IN_PLACE.get(full) or (full if full in _KINDS else full.strip("_"))
    kind = _KINDS.get(name, Kind.OTHER)
    return Operation(
        name,
        kind,
        in_place=full in _IN_PLACE or (full.endswith("_") and not full.endswith("__")),
        bends=kind is Kind.ACTIVATION or name in _BENDS.split(),
        cuts_gradient=name in _CUTS.split(),
        hides_activations=name in (*_FUSED.split(), "glu", "rrelu"),
        moves_axes=name in _MOVES_AXES.split(),
        keeps_units=name.startswith(("dropout", "max_pool", "avg_pool", "adaptive_"))
        or name in ("flatten", "view", "reshape", "contiguous"),
    )
