"""Trains one workload in one peer, and prints its figures as a line of JSON."""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch
import workloads

from peers.network import Job


def make_job(args: argparse.Namespace) -> Job:
    # An interpreter has only one of the two libraries.
    if args.peer == "dgl":
        from peers import with_dgl

        return with_dgl.make_job(args.workload, args.data, args.device)
    from peers import with_pyg

    return with_pyg.make_job(args.workload, args.data, args.device, args.peer == "pyg-compile")


def run_epoch(job: Job, optimiser: torch.optim.Optimizer) -> tuple[float, float]:
    """Its seconds and its mean loss."""
    start = time.perf_counter()
    losses = []
    for logits, labels in job.epoch():
        loss = torch.nn.functional.cross_entropy(logits, labels)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.detach())
    # This is the one wait for a GPU, and comes after the last update in its stream.
    mean = torch.stack(losses).mean().item()
    return time.perf_counter() - start, mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["pyg", "pyg-compile", "dgl"])
    parser.add_argument("workload", type=workloads.named)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int, default=4, help="run at least this many")
    parser.add_argument("--seconds", type=float, default=0, help="and this long after the first")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "PyTorch sees no GPU\n")
    torch.manual_seed(0)
    job = make_job(args)
    parameters = list(job.model.to(args.device).parameters())
    decay = 5e-4 if args.workload.name == "gcn-cora" else 0
    fused = True if args.device == "cuda" else None
    optimiser = torch.optim.Adam(parameters, lr=0.01, weight_decay=decay, fused=fused)
    epochs = [run_epoch(job, optimiser)]
    deadline = time.perf_counter() + args.seconds
    while len(epochs) < max(args.epochs, 2) or time.perf_counter() < deadline:
        epochs.append(run_epoch(job, optimiser))
    seconds, losses = zip(*epochs)
    figures = {
        "epoch_seconds": statistics.median(seconds[1:]),
        "first_epoch_seconds": seconds[0],
        "first_loss": losses[0],
        "least_loss": min(losses),
        "parameters": sum(parameter.numel() for parameter in parameters),
        "torch": torch.__version__,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
