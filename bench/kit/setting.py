"""The unpacked trainers, the card and the time that is left."""

import json
import os
import re
import site
import sys
import time
from pathlib import Path

import trainers

PACKED = trainers.ROOT / "trainers"
CONFORMANCE = trainers.ROOT / "test/conformance"
# The exit status of `timeout` when it ends a command.
TIMED_OUT = 124


def unpack_trainers(folder: Path) -> None:
    runtime = (PACKED / "runtime").read_bytes()
    for tail in PACKED.glob("*.tail"):
        (folder / tail.stem).write_bytes(runtime + tail.read_bytes())
        (folder / tail.stem).chmod(0o755)


def find_libraries_of_pytorch() -> None:
    """Lets trainers fall back on the cuBLAS and NCCL that pip or conda installed with it."""
    roots = [*site.getsitepackages(), site.getusersitepackages()]
    folders = [folder for root in roots for folder in Path(root).glob("nvidia/*/lib")]
    folders += {each.parent for each in Path(sys.prefix).glob("lib/libcublas.so.*")}
    searched = [os.environ.get("LD_LIBRARY_PATH", ""), *map(str, folders)]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, searched))


class Setting:
    def __init__(self, folder: Path, seconds: float) -> None:
        """Fails if no trainer can start on a GPU."""
        self.deadline = time.monotonic() + seconds
        self.folder = folder
        unpack_trainers(folder)
        find_libraries_of_pytorch()
        index = json.loads((CONFORMANCE / "cases/index.json").read_text())
        self.cases = {name: case for name, case in index.items() if self.has(name)}
        first = next(iter(self.cases))
        self.device = trainers.describe_device(
            self.trainer(first), self.data(first), "--device", "cuda"
        )
        self.capability = int(re.findall(r"sm_(\d+)", self.device)[0])

    def trainer(self, name: str, precision: str = "f32") -> Path:
        return self.folder / f"{name}-{precision}"

    def has(self, name: str) -> bool:
        return self.trainer(name).exists()

    def data(self, case: str) -> Path:
        return CONFORMANCE / "data" / self.cases[case]["data"]

    def within(self, seconds: float) -> tuple[str, ...]:
        """The words before a command that must end in that time, and before the deadline."""
        left = min(seconds, self.deadline - time.monotonic())
        # To `timeout`, 0 means no limit.
        return ("timeout", "--kill-after=5", f"{max(left, 0.001):.3f}")


def explain(failure: trainers.Failure) -> str:
    return "out of time" if failure.status == TIMED_OUT else failure.reason
