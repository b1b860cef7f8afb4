"""Trains one workload in one mode of a peer, and prints its figures as a line of JSON."""

import argparse
import fcntl
import json
import math
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import torch
import workloads
from modes import MODES

from peers.network import Job

# Queues an epoch's work, and gives its mean loss.
Epoch = Callable[[], torch.Tensor]
# Adam at this rate may raise the loss at first.
EPOCHS_TO_LEARN = 12


def make_job(args: argparse.Namespace) -> Job:
    # An interpreter has only one of the two libraries.
    if args.peer == "dgl":
        from peers import with_dgl

        return with_dgl.make_job(args.workload, args.data, args.device)
    from peers import with_pyg

    return with_pyg.make_job(args.workload, args.data, args.device, MODES[args.peer])


def make_epoch(job: Job, workload: workloads.Workload, device: str) -> Epoch:
    optimiser = torch.optim.Adam(
        job.model.to(device).parameters(),
        lr=workload.rate,
        weight_decay=5e-4 if workload.name == "gcn-cora" else 0,
        # It is one kernel for all weights, which the CPU has from PyTorch 2.4 on.
        fused=device == "cuda" or torch.__version__ >= "2.4",
        capturable=device == "cuda",
    )

    def epoch() -> torch.Tensor:
        losses = []
        for prediction, target in job.epoch():
            loss = job.loss(prediction.float(), target)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            losses.append(loss.detach())
        return torch.stack(losses).mean() if workload.batched else losses[0]

    return epoch


def capture(epoch: Epoch) -> Epoch:
    """Records the forward pass, the backward pass and Adam as one CUDA graph."""
    # Whatever starts lazily must have started, and off the default stream.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            epoch()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        loss = epoch()

    def replay() -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def run_epoch(epoch: Epoch) -> tuple[float, float]:
    """Its seconds and its mean loss."""
    start = time.perf_counter()
    # This is the one wait for a GPU, and comes after the last update in its stream.
    loss = epoch().item()
    return time.perf_counter() - start, loss


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=list(MODES))
    parser.add_argument("workload", type=workloads.named)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", type=int, default=4, help="run at least this many")
    parser.add_argument("--seconds", type=float, default=0, help="and this long after the first")
    parser.add_argument(
        "--give-up", type=float, default=math.inf, help="if the first timed epoch takes longer"
    )
    parser.add_argument(
        "--turns", type=Path, help="a file with which runs start together but are timed alone"
    )
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "PyTorch sees no GPU\n")
    if not MODES[args.peer].suits(args.workload, args.device, "bf16"):
        parser.error(f"{args.peer} is no mode for {args.workload.name} on {args.device}")
    return args


def main() -> None:
    args = parse_arguments()
    # The locks last until the process ends.
    turns = os.open(args.turns, os.O_RDWR | os.O_CREAT) if args.turns else None
    if turns is not None:
        fcntl.flock(turns, fcntl.LOCK_SH)
    torch.manual_seed(0)
    job = make_job(args)
    epoch = make_epoch(job, args.workload, args.device)
    first_seconds, first_loss = run_epoch(epoch)
    if turns is not None:
        torch.cuda.empty_cache()
        fcntl.flock(turns, fcntl.LOCK_UN)
        fcntl.flock(turns, fcntl.LOCK_EX)
    if MODES[args.peer].has("graph"):
        epoch = capture(epoch)

    deadline = time.perf_counter() + args.seconds
    epochs = [run_epoch(epoch)]
    contends = epochs[0][0] <= args.give_up
    while contends and (1 + len(epochs) < args.epochs or time.perf_counter() < deadline):
        epochs.append(run_epoch(epoch))
    seconds, losses = map(list, zip(*epochs))
    # A wrong mode's time says nothing. A graph that leaves the weights alone repeats one loss.
    while contends and not (min(losses) < first_loss and len(set(losses)) > 1):
        if len(losses) >= EPOCHS_TO_LEARN:
            sys.exit("the loss did not fall")
        losses.append(run_epoch(epoch)[1])
    figures = {
        "epoch_seconds": statistics.median(seconds),
        "timed_epochs": len(seconds),
        "first_epoch_seconds": first_seconds,
        "first_loss": first_loss,
        "least_loss": min(losses),
        "parameters": sum(parameter.numel() for parameter in job.model.parameters()),
        "torch": torch.__version__,
        "version": sys.modules["dgl" if args.peer == "dgl" else "torch_geometric"].__version__,
        **job.notes,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        # Reports quote the last line, and PyTorch's messages end in general advice.
        traceback.print_exc()
        sys.exit(f"{type(error).__name__}: {error}".splitlines()[0])
