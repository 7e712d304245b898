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
    if site.news.swap:
        activation = f"the {site.function.name} that you have put in at {site.source}"
    layer = layer_in_words(producer) + (f" ({producer.made_at})" if producer.made_at else "")
    lower = in_words(program.lower_the_rate)
    if kind in ("dead_units", "inactive_units", "saturated"):
        start = (
            "smaller weights"
            if kind == "saturated"
            else "weights of both signs and a bias near zero"
        )
        edits = [in_words(f"scale the data, and start {layer} with {start}")]
        if not site.began_idle:  # so it was training that drove them there
            edits = (
                [lower] if rate_is_to_blame else [lower, in_words("scale the inputs and targets")]
            )
        if kind == "dead_units":
            edits.append(in_words(f"use leaky_relu in place of {activation}"))
            # It comes first, as no edit brings back the units of the run that is going on.
            edits.insert(0, Remedy("{} revives them now", (Steer({"revive": "redo"}),)))
        return edits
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
    smaller = in_words(
        f"scale the data, and start {layer} and the layers like it with smaller weights"
    )
    try_it = Remedy("try a lower rate first with {}", (Nudge("lr", -1),))
    return [lower, try_it] if rate_is_to_blame or program.has_blown_up else [smaller, lower]
