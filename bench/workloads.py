"""The training workloads."""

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
    # The model's `lr`.
    rate: float = 0.01

    @property
    def varies(self) -> bool:
        """Whether its steps differ in their sizes."""
        return self.batched and self.dataset != "clouds"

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
        Workload("mesh", "mesh", "point", "side", 7, rate=0.0001),
        Workload("forces", "frames", "atom", "", 7, batched=True, rate=0.001),
        Workload("gps", "molecules", "atom", "bond", 7, batched=True, rate=0.001),
        Workload("dgcnn", "clouds", "point", "", 7, batched=True, rate=0.001),
    )
}
# Those in the gate of docs/cost-model.md, which says why the others are not.
GATED = [name for name in WORKLOADS if name not in ("mesh", "forces", "gps", "dgcnn")]


def named(name: str) -> Workload:
    """The type of a command-line argument."""
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(WORKLOADS)}")
    return WORKLOADS[name]
