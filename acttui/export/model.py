"""A trained network as a stand-alone PyTorch script."""

from importlib import resources
from string import Template

from acttui.net.network import Network


def torch_script(network: Network) -> str:
    """Users' words stay in the weights file, so none of them becomes source code."""
    layers = network.layers
    template = resources.files(__package__).joinpath("predict.py.template").read_text("utf-8")
    return Template(template).substitute(
        modules="\n".join(f"    {layer.torch_module()}," for layer in layers),
        helpers="".join(dict.fromkeys(layer.torch_class() for layer in layers)),
        dtype=network.matrices[0].dtype.name,
    )
