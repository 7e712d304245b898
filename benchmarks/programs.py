"""python programs.py NAME STEPS: trains a PyTorch model, and prints its seconds and memory."""

import sys
import time
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.mix, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        q, k, v = self.mix(self.norm1(x)).unflatten(2, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(heads.transpose(1, 2).flatten(2))
        return x + self.mlp(self.norm2(x))


def mlp():
    layers = (nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10))
    return nn.Sequential(*layers), torch.randn(50, 64, 64), torch.randint(10, (50, 64))


def cnn():
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    return model, torch.randn(50, 64, 1, 28, 28), torch.randint(10, (50, 64))


def gpt():
    blocks = (Block(128) for _ in range(4))
    model = nn.Sequential(nn.Embedding(65, 128), *blocks, nn.LayerNorm(128), nn.Linear(128, 65))
    return model, torch.randint(65, (50, 8, 64)), torch.randint(65, (50, 8, 64))


PROGRAMS = {"MLP": mlp, "CNN": cnn, "GPT": gpt}


def training(name):
    """The model, and a function that makes one step."""
    torch.manual_seed(0)
    model, x, y = PROGRAMS[name]()
    optimizer = torch.optim.Adam(model.parameters())

    def step(number):
        loss = F.cross_entropy(model(x[number % 50]).flatten(0, -2), y[number % 50].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return model, step


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000


if __name__ == "__main__":
    _, step = training(sys.argv[1])
    started = time.perf_counter()
    for number in range(int(sys.argv[2])):
        step(number)
    Path("measured").write_text(f"{time.perf_counter() - started} {megabytes('VmHWM')}")
