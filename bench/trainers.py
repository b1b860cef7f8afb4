"""Compiles and runs trainers for the benchmarks."""

import contextlib
import itertools
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import commands

ROOT = Path(__file__).resolve().parent.parent
GNNC = ROOT / "build/bin/gnnc"

Log = list[dict[str, float]]


class Timing(NamedTuple):
    epoch_seconds: float
    # The most that was resident on the host.
    peak_mib: float


class Failure(SystemExit):
    """A command failed. Unless it is caught, the script exits with the command's messages."""

    def __init__(self, words: Sequence[str], status: int, messages: str, output: str = "") -> None:
        super().__init__(f"{' '.join(words)} failed:\n{messages}")
        self.status, self.messages, self.output = status, messages, output
        self.reason = messages.strip().rpartition("\n")[2] or f"exit status {status}"


def call(*command: object) -> str:
    """Gives a command's output."""
    done = commands.run(*command)
    if done.returncode:
        raise Failure(done.args, done.returncode, done.stderr, done.stdout)
    return done.stdout


def compile_text(gnnc: Path, text: str, folder: Path) -> Path:
    (folder / "model.gnn").write_text(text)
    call(gnnc, "compile", folder / "model.gnn", "-o", folder / "model")
    return folder / "model"


def compile_file(gnnc: Path, model: Path, folder: Path, *flags: object) -> Path:
    call(gnnc, "compile", model, "-o", folder / model.stem, *flags)
    return folder / model.stem


def train(trainer: Path, data: Path, *flags: object, launcher: Sequence[object] = ()) -> Log:
    """The log of a run with no evaluation."""
    with tempfile.TemporaryDirectory() as run:
        call(*launcher, trainer, "train", "--data", data, "--out", run, "--eval-every", 0, *flags)
        return commands.read_log(run)


def pinned_ranks(count: int) -> list[str]:
    """A launcher of that many ranks, which take this process's cores in turn."""
    cores = itertools.islice(itertools.cycle(sorted(os.sched_getaffinity(0))), count)
    pin = 'exec taskset -c "$(echo "$0" | cut -d, -f$((OMPI_COMM_WORLD_RANK + 1)))" "$@"'
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    mpirun += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo", "-n", str(count)]
    return [*mpirun, "sh", "-c", pin, ",".join(map(str, cores))]


def epoch_seconds(log: Log) -> float:
    """The median, without the first epoch, which touches its memory for the first time."""
    return statistics.median(line["train_seconds"] for line in log[1:])


def time_kernels(trainer: Path, data: Path, prefix: str, *flags: object) -> list[float]:
    """The seconds of each kernel of a step whose name starts so, in their order."""
    with tempfile.TemporaryDirectory() as scratch:
        traced = (*flags, "--trace", Path(scratch, "trace.json"))
        train(trainer, data, *traced)
        graph = call(trainer, "plan", "--data", data, "--format", "json", *traced)
    # A kernel's partial sums are added by a step that has its name and `_sum`.
    seconds: dict[str, float] = {}
    for node in json.loads(graph)["nodes"]:
        if node["name"].startswith(prefix) and not node["once"]:
            kernel = node["name"].split(":")[0].removesuffix("_sum")
            seconds[kernel] = seconds.get(kernel, 0) + node["seconds"]
    return list(seconds.values())


class PeakMemory(contextlib.ExitStack):
    """Measures the command that is started through `launcher`."""

    def __init__(self) -> None:
        super().__init__()
        self.file = Path(self.enter_context(tempfile.TemporaryDirectory()), "kib")
        self.launcher = (sys.executable, "-S", ROOT / "bench/peak_memory.py", self.file)

    def mib(self) -> float:
        return int(self.file.read_text()) / 1024


def time_epochs(
    trainer: Path, data: Path, *flags: object, launcher: Sequence[object] = ()
) -> Timing:
    """Fails unless the loss falls, since a wrong trainer's time says nothing."""
    with PeakMemory() as peak:
        log = train(trainer, data, *flags, launcher=(*launcher, *peak.launcher))
        if not any(line["loss"] < log[0]["loss"] for line in log):
            raise Failure([str(trainer)], 1, "the loss did not fall")
        return Timing(epoch_seconds(log), peak.mib())


def describe_device(trainer: Path, data: Path, *flags: object) -> str:
    """Such as `cuda (simulated GPU, sm_80)`."""
    return call(trainer, "plan", "--data", data, *flags).splitlines()[0].removeprefix("device: ")
