"""Compiles and runs trainers for the benchmarks."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GNNC = ROOT / "build/bin/gnnc"

Log = list[dict[str, float]]


def call(*command: object) -> str:
    """Gives a command's output, or exits with its messages."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def compile_text(gnnc: Path, text: str, folder: Path) -> Path:
    (folder / "model.gnn").write_text(text)
    call(gnnc, "compile", folder / "model.gnn", "-o", folder / "model")
    return folder / "model"


def train(trainer: Path, data: Path, *flags: object, launcher: Sequence[object] = ()) -> Log:
    """The log of a run with no evaluation."""
    with tempfile.TemporaryDirectory() as run:
        call(*launcher, trainer, "train", "--data", data, "--out", run, "--eval-every", 0, *flags)
        return [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()]


def epoch_seconds(log: Log) -> float:
    """The median, without the first epoch, which touches its memory for the first time."""
    return statistics.median(line["train_seconds"] for line in log[1:])
