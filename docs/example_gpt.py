"""The transformer in the README's picture. It learns to write this project's docs."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F

WIDTH, LENGTH = 64, 32


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = nn.MultiheadAttention(WIDTH, 4, batch_first=True)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.act = nn.ReLU()

    def forward(self, x):
        seen, mask = self.norm1(x), nn.Transformer.generate_square_subsequent_mask(LENGTH)
        x = x + self.attention(seen, seen, seen, attn_mask=mask, need_weights=False)[0]
        return x + self.down(self.act(self.up(self.norm2(x))))


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.places = nn.Embedding(256, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(6)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 256)

    def forward(self, tokens):
        return self.head(self.norm(self.blocks(self.embed(tokens) + self.places.weight)))


torch.manual_seed(0)
text = torch.tensor([*Path(__file__).with_name("dashboard.md").read_bytes()])
model = GPT()
optimizer = torch.optim.AdamW(model.parameters(), lr=0.003)
for _ in range(100_000):
    rows = text[torch.randint(len(text) - LENGTH, (8, 1)) + torch.arange(LENGTH + 1)]
    loss = F.cross_entropy(model(rows[:, :-1]).transpose(1, 2), rows[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
