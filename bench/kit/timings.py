"""Times the workloads on the GPU, beside PyG and torch.compile."""

from pathlib import Path
from typing import Any

import generate
import trainers
from peer_runs import Peers
from results import Results
from workloads import WORKLOADS, Workload

from kit.setting import Setting, explain

# The slowest to start is last, so that it alone is lost if time runs out.
SYSTEMS = ("gnnc", "pyg", "pyg-compile")


def time_system(
    setting: Setting, system: str, workload: Workload, data: Path, peers: Peers
) -> dict[str, Any]:
    launcher, flags = setting.within(120), ("--device", "cuda")
    try:
        if system != "gnnc":
            return peers.train(system, workload, data, *flags, "--seconds", 1, launcher=launcher)
        trainer = setting.trainer(f"bench-{workload.name}")
        epochs = ("--epochs", workload.epochs)
        return trainers.time_epochs(trainer, data, *flags, *epochs, launcher=launcher)._asdict()
    except trainers.Failure as failure:
        return {"error": explain(failure)}


def time_workloads(setting: Setting, recipe: generate.Recipe, peers: Peers) -> Results:
    figures: Results = {name: {} for name in WORKLOADS if setting.has(f"bench-{name}")}
    for system in SYSTEMS:
        for name, systems in figures.items():
            data = generate.write(WORKLOADS[name].dataset, recipe, setting.folder)
            systems[system] = time_system(setting, system, WORKLOADS[name], data, peers)
    return {
        "device": setting.device,
        "precision": "f32",
        "scale": recipe.scale,
        "workloads": figures,
    }
