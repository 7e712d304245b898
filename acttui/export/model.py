"""A trained network as a stand-alone PyTorch script."""

from importlib import resources
from string import Template

from acttui.train.trainer import Trainer

_SINE = """
class Sine(nn.Module):
    def forward(self, z):
        return torch.sin(z)

"""


def torch_script(trainer: Trainer) -> str:
    """Users' words stay in the weights file, so none of them becomes source code."""
    modules = [layer.torch_module() for layer in trainer.network().layers]
    template = resources.files(__package__).joinpath("predict.py.template").read_text("utf-8")
    return Template(template).substitute(
        modules="\n".join(f"    {module}," for module in modules),
        helpers=_SINE if "Sine()" in modules else "",
        dtype=trainer.data.train.x.dtype.name,
    )
