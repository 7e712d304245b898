"""For a finding that the built-in network can have too: what to edit in the user's program."""

from acttui.observe.program_checks import Program
from acttui.protocol.commands import Nudge, Steer
from acttui.protocol.findings import Remedy, in_words
from acttui.subjects.pytorch.reports import WeightNews
from acttui.subjects.pytorch.site_log import SiteLog, layer_in_words


def remedies_for(
    kind: str, site: SiteLog, producer: WeightNews, program: Program, rate_is_to_blame: bool
) -> list[Remedy]:
    activation = f"the {site.function.name} at {site.source}"
    layer = layer_in_words(producer) + (f" ({producer.made_at})" if producer.made_at else "")
    lower = in_words(f"lower the rate {program.rate_place}")
    if kind in ("dead_units", "inactive_units"):
        edits = [in_words(f"check the inputs' scale and the starting bias of {layer}")]
        if kind == "dead_units":
            edits.insert(0, in_words(f"use leaky_relu in place of {activation}"))
            edits.append(Remedy("{} revives them now", (Steer({"revive": "redo"}),)))
        return [lower, *edits[-1:]] if rate_is_to_blame else edits
    if kind == "saturated":
        smaller = in_words(f"scale the inputs, or start {layer} with smaller weights")
        return [lower] if rate_is_to_blame else [smaller, in_words(f"replace {activation}")]
    if kind == "symmetric_units":
        return [in_words(f"draw the weights of {layer} at random, not as a constant")]
    if kind == "vanishing_gradient" and site.function.name in ("sigmoid", "softplus"):
        try_it = Remedy("try it first with {}", (Steer({"activation": "relu"}),))
        return [in_words(f"use relu in place of {activation}, and of those like it"), try_it]
    if kind == "vanishing_gradient":
        return [
            in_words(f"draw {layer} and the layers like it with nn.init.kaiming_normal_"),
            in_words("add norms or residual connections"),
        ]
    smaller = in_words(f"scale the data, and start {layer} with smaller weights")
    return [lower, smaller, Remedy("try a lower rate first with {}", (Nudge("lr", -1),))]
