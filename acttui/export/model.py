"""A trained network as a stand-alone PyTorch script."""

from importlib import resources
from string import Template

from acttui.net.network import Network

_WITH_MORE_THAN_MODULES = """
class Network(nn.Sequential):
    def forward(self, x):
{statements}
        return x

"""


def torch_script(network: Network) -> str:
    """Users' words stay in the weights file, so none of them becomes source code."""
    helpers = [layer.torch_class() for layer in network.layers]
    is_plain = not any(layer.torch_statement() for layer in network.layers)
    if not is_plain:
        calls = {layer: f"x = self[{place}](x)" for place, layer in enumerate(network.modules)}
        lines = (calls.get(layer) or layer.torch_statement() for layer in network.layers)
        statements = "\n".join(f"        {line}" for line in lines if line)
        helpers.append(_WITH_MORE_THAN_MODULES.format(statements=statements))
    template = resources.files(__package__).joinpath("predict.py.template").read_text("utf-8")
    return Template(template).substitute(
        container="nn.Sequential" if is_plain else "Network",
        modules="\n".join(f"    {layer.torch_module()}," for layer in network.modules),
        helpers="".join(dict.fromkeys(helpers)),
        dtype=network.matrices[0].dtype.name,
    )
