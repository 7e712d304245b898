"""Small models and a training loop, with a switch for each usual mistake."""

import torch
from torch import nn
from torch.nn import functional as F


def points(rows=4096, seed=0):
    draw = torch.Generator().manual_seed(seed)
    x = torch.randn(rows, 16, generator=draw)
    return x, (x @ torch.randn(16, 4, generator=draw) + x[:, :4] ** 2).argmax(1)


def curve(rows=4096, seed=0):
    x, _ = points(rows, seed)
    return x, x[:, :1].sin() + x[:, 1:2] * x[:, 2:3] / 2 + x[:, 3:4]


def images(rows=1024, seed=0):
    draw = torch.Generator().manual_seed(seed)
    y = torch.randint(4, (rows,), generator=draw)
    patterns = torch.randn(4, 1, 8, 8, generator=draw)
    return patterns[y] + torch.randn(rows, 1, 8, 8, generator=draw), y


def texts(rows=1024, seed=0):
    """Each token decides the next, nine times in ten."""
    draw = torch.Generator().manual_seed(seed)
    successor, tokens = torch.randperm(20, generator=draw), [torch.arange(rows) % 20]
    for _ in range(8):
        is_noise = torch.rand(rows, generator=draw) < 0.1
        noise = torch.randint(20, (rows,), generator=draw)
        tokens.append(torch.where(is_noise, noise, successor[tokens[-1]]))
    tokens = torch.stack(tokens, 1)
    return tokens[:, :-1], tokens[:, 1:]


def mlp(activation=nn.ReLU, depth=2, width=48, outputs=4, between=(), head=()):
    layers = []
    for inputs in [16] + [width] * (depth - 1):
        layers += [nn.Linear(inputs, width), *(make(width) for make in between), activation()]
    return nn.Sequential(*layers, nn.Linear(width, outputs), *head)


def cnn(activation=nn.ReLU, head=()):
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), activation(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 12, 3, padding=1), activation(), nn.Flatten()),
        *(nn.Linear(12 * 16, 24), activation(), nn.Linear(24, 4), *head),
    )


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv1, self.conv2 = (nn.Conv2d(channels, channels, 3, padding=1) for _ in "12")
        self.norm1, self.norm2 = nn.BatchNorm2d(channels), nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        out = self.relu(self.norm1(self.conv1(x)))
        out = self.norm2(self.conv2(out))
        out += x
        return self.relu(out)


def resnet():
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), Residual(8), Residual(8)),
        *(nn.Flatten(), nn.Linear(8 * 64, 4)),
    )


class Transformer(nn.Module):
    def __init__(self, activation="relu", depth=2, head=None, cut=False):
        super().__init__()
        self.embed, self.out = nn.Embedding(20, 16), nn.Linear(16, 20)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(16, 2, 32, 0.1, activation, batch_first=True)
            for _ in range(depth)
        )
        self.head, self.cut = head or nn.Identity(), cut

    def forward(self, tokens):
        x, mask = self.embed(tokens), nn.Transformer.generate_square_subsequent_mask(8)
        for block in self.blocks:
            x = block(x, mask)
        x = x.detach() if self.cut else x
        return self.head(self.out(x)).transpose(1, 2)


class InAPlainList(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = [nn.Linear(16, 32), nn.Linear(32, 32)], nn.Linear(32, 4)

    def forward(self, x):
        for layer in self.hidden:
            x = F.relu(layer(x))
        return self.out(x)


def drawn(model, weight=None, bias=None, only=""):
    """`weight` draws each matrix in place, and `bias` fills each bias."""
    for name, module in model.named_modules():
        if isinstance(module, nn.Linear | nn.Conv2d) and name.endswith(only):
            if weight:
                weight(module.weight)
            if bias is not None:
                nn.init.constant_(module.bias, bias)
    return model


def frozen(model, first):
    for tensor in list(model.parameters())[:first]:
        tensor.requires_grad_(False)
    return model


def train(
    model,
    data,
    steps=120,
    lr=3e-3,
    optimizer=torch.optim.Adam,
    loss=F.cross_entropy,
    batch=32,
    parts=1,
    clears=True,
    held=None,
    schedule=None,
    each_step=None,
):
    """Gives each step's loss."""
    x, y = data
    optimizer = optimizer(held or model.parameters(), lr=lr)
    scheduler, losses = schedule and schedule(optimizer), []
    for step in range(steps):
        if clears:
            optimizer.zero_grad()
        losses.append(0)
        for _ in range(parts):
            rows = torch.randint(len(x), (batch,))
            part = loss(model(x[rows]), y[rows]) / parts
            part.backward()
            losses[-1] += part.item()
        optimizer.step()
        if scheduler:
            scheduler.step()
        if each_step:
            each_step(step)
    return losses


def reinforce(episodes=40):
    """A walk that ends at a cliff. Its loss is noisy, and grows as the walks get longer."""
    policy = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 2), nn.Softmax(-1))
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.02)
    for _ in range(episodes):
        place, chances = 0.0, []
        while abs(place) < 3 and len(chances) < 30:
            choice = torch.distributions.Categorical(policy(torch.tensor([place, 1.0])))
            action = choice.sample()
            chances.append(choice.log_prob(action))
            place += 2 * action.item() - 1
        loss = -(torch.stack(chances) * torch.arange(len(chances), 0, -1)).sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def q_learning(steps=150):
    values, target = mlp(), mlp()
    optimizer = torch.optim.Adam(values.parameters(), lr=1e-3)
    for step in range(steps):
        states, actions = torch.randn(32, 16), torch.randint(4, (32, 1))
        wanted = torch.randn(32, 1) + 0.9 * target(states.roll(1, 0)).amax(1, True).detach()
        loss = F.mse_loss(values(states).gather(1, actions), wanted)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 40 == 0:
            target.load_state_dict(values.state_dict())


def gan(steps=100):
    maker, critic = mlp(outputs=16, head=[nn.Tanh()]), mlp(nn.LeakyReLU, outputs=1)
    makers, critics = (torch.optim.Adam(it.parameters(), lr=5e-4) for it in (maker, critic))
    ones = torch.ones(32, 1)
    for _ in range(steps):
        fake = maker(torch.randn(32, 16))
        critics.zero_grad()
        F.binary_cross_entropy_with_logits(critic(torch.rand(32, 16)), ones).backward()
        F.binary_cross_entropy_with_logits(critic(fake.detach()), 0 * ones).backward()
        critics.step()
        makers.zero_grad()
        F.binary_cross_entropy_with_logits(critic(fake), ones).backward()
        makers.step()
    return nn.ModuleList([maker, critic])


def by_hand(steps=150, lr=0.2, clears=True):
    """No module and no optimizer."""
    x, y = points()
    first = (torch.randn(16, 32) / 4).requires_grad_()
    second = (torch.randn(32, 4) / 6).requires_grad_()
    for _ in range(steps):
        rows = torch.randint(len(x), (32,))
        F.cross_entropy(torch.tanh(x[rows] @ first) @ second, y[rows]).backward()
        for matrix in (first, second):
            matrix.data -= lr * matrix.grad
            if clears:
                matrix.grad = None
    return nn.ParameterList([first.detach(), second.detach()])
