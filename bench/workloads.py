"""The eight training workloads."""

import argparse
from pathlib import Path
from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    # One of `generate.DATASETS`, and its node and edge tables.
    dataset: str
    nodes: str
    edges: str
    # How many epochs gnnc is timed for.
    epochs: int
    # Whether an epoch has several steps.
    batched: bool = False

    @property
    def model(self) -> Path:
        return Path(__file__).resolve().parent / "models" / f"{self.name}.gnn"


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("gcn-cora", "citations", "paper", "cites", 200),
        Workload("gcn-large", "large", "item", "link", 7),
        Workload("sage-sampled", "large", "item", "link", 7, batched=True),
        Workload("gat", "workers", "worker", "shares_task", 11),
        Workload("gatv2", "workers", "worker", "shares_task", 11),
        Workload("edgeconv", "workers", "worker", "shares_task", 7),
        Workload("gin", "molecules", "atom", "bond", 11, batched=True),
        Workload("rgcn", "typed", "item", "link", 11),
    )
}


def named(name: str) -> Workload:
    """The type of a command-line argument."""
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(WORKLOADS)}")
    return WORKLOADS[name]
