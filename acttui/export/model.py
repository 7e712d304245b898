"""A trained network for use elsewhere: what goes with its weights, and a PyTorch script."""

from dataclasses import asdict
from importlib import resources
from string import Template
from typing import Any

from acttui.data.cells import MISSING, MISSING_NUMBER, read_number
from acttui.train.measure import alphas_in_use
from acttui.train.trainer import Trainer

_SINE = """
class Sine(nn.Module):
    def forward(self, z):
        return torch.sin(z)

"""


def model_card(trainer: Trainer) -> dict[str, Any]:
    """Everything but the weights that is needed to go from a raw row to a prediction."""
    data, summary = trainer.data, trainer.data.summary
    return {
        "format": 1,
        "task": summary.task,
        "classes": summary.classes,
        "sizes": trainer.layout.sizes,
        "activations": [layer.activation for layer in trainer.setup.hidden],
        "alphas": alphas_in_use(trainer.network(), trainer.setup),
        "columns": [asdict(column) for column in summary.columns],
        "missing_words": sorted(MISSING | set(data.missing)),
        "missing_numbers": sorted(MISSING_NUMBER | set(data.missing)),
        "missing_values": [
            it for word in data.missing if (it := read_number(word, ".")) is not None
        ],
        "features": data.scaling.features,
        "mean": data.scaling.mean.tolist(),
        "scale": data.scaling.scale.tolist(),
        "target_mean": data.target_mean,
        "target_scale": data.target_scale,
    }


def torch_script(trainer: Trainer) -> str:
    """Users' words stay in the weights file, so none of them becomes source code."""
    sizes, modules = trainer.layout.sizes, []
    for index, layer in enumerate(trainer.setup.layers):
        modules.append(f"nn.Linear({sizes[index]}, {sizes[index + 1]})")
        if index < len(trainer.setup.hidden):
            modules.append(layer.function.torch.format(alpha=layer.alpha))
    template = resources.files(__package__).joinpath("predict.py.template").read_text("utf-8")
    return Template(template).substitute(
        modules="\n".join(f"    {module}," for module in modules),
        helpers=_SINE if "Sine()" in modules else "",
        dtype=trainer.data.train.x.dtype.name,
    )
