"""python program.py [OPTIONS]: a training script like a user's, which knows nothing of acttui."""

import argparse
import hashlib
import os
import sys
import time
from pathlib import Path

import torch
from torch import nn


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--bias", type=float, default=0)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--ending", default="")
    parser.add_argument("--until", help="go on slowly until this file exists")
    options = parser.parse_args()

    rank = int(os.environ.get("RANK", 0))
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 2))
    model[0].bias.data += options.bias
    if options.compile:
        model.compile(backend="aot_eager")
    if "RANK" in os.environ:
        meeting_place = Path(os.environ["MEETING_PLACE"]).absolute()
        torch.distributed.init_process_group(
            "gloo", f"file://{meeting_place}", rank=rank, world_size=2
        )
        model = nn.parallel.DistributedDataParallel(model)
    torch.manual_seed(rank)
    x = torch.randn(640, 8)
    rows = torch.utils.data.TensorDataset(x, (x[:, 0] > 0).long())
    batches = torch.utils.data.DataLoader(rows, 64, shuffle=True, num_workers=options.workers)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    print("training [bold]now[/] \x1b]0;title\x07")
    step = 0
    while step < options.steps or (options.until and not Path(options.until).exists()):
        for inputs, targets in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), targets).backward()
            optimizer.step()
            step += 1
            time.sleep(0.004 if options.until else 0)

    weights = b"".join(it.detach().numpy().tobytes() for it in model.parameters())
    threads = os.environ.get("OPENBLAS_NUM_THREADS")
    Path(f"ended-{rank}").write_text(f"{hashlib.sha256(weights).hexdigest()} {threads} {sys.path}")
    if options.ending == "crash":
        raise ValueError("the program's own error")
    sys.exit(int(options.ending or 0))


if __name__ == "__main__":
    main()
