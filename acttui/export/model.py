"""A trained network for use elsewhere: its weights file, and a PyTorch script."""

from importlib import resources
from string import Template

from acttui.train.measure import alphas_in_use
from acttui.train.trainer import Trainer
from acttui.train.weights import Shape, named_tensors, weights_bytes

_SINE = """
class Sine(nn.Module):
    def forward(self, z):
        return torch.sin(z)

"""


def weights_file(trainer: Trainer) -> bytes:
    network, setup = trainer.network(), trainer.setup
    activations = tuple(layer.activation for layer in setup.hidden)
    shape = Shape(trainer.layout.sizes, activations, tuple(alphas_in_use(network, setup)))
    return weights_bytes(named_tensors(network.params, setup), trainer.data.preprocessing, shape)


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
