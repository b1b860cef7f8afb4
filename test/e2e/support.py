"""Compiles programs, writes tables and runs trainers, with the standard library alone.

GNNC_BUILD_DIR names the build folder (default: build), and GNNC a compiler outside it.
GNNC_TEST_FULL=1 asks for the whole matrix of cases, devices and precisions.

    cd test && python3 -m unittest -v e2e.test_numbers
"""

import array
import csv
import functools
import hashlib
import json
import math
import os
import shutil
import struct
import tempfile
import time
import unittest
from pathlib import Path
from typing import NamedTuple

from e2e import commands

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GNNC_BUILD_DIR", ROOT / "build")).resolve()
GNNC = Path(os.environ.get("GNNC", BUILD / "bin/gnnc")).resolve()
FULL = os.environ.get("GNNC_TEST_FULL") == "1"
DEVICES = ("cpu", "cuda")
PRECISIONS = ("f32", "bf16", "f16")


class CommandError(AssertionError):
    """A command ended with an unexpected exit status."""


class Tensor(NamedTuple):
    shape: list
    values: list


def call(*command, status=0, env=None, cwd=None, timeout=600):
    """Runs a command, which must exit with `status` unless that is None."""
    env = {"GNNC_BUILD_DIR": str(BUILD), **(env or {})}
    done = commands.run(*command, env=env, cwd=cwd, timeout=timeout)
    if status is not None and done.returncode != status:
        raise CommandError(f"{' '.join(done.args)} exited with {done.returncode}:\n{done.stderr}")
    return done


def gnnc(*arguments, **options):
    return call(GNNC, *arguments, **options)


@functools.cache
def has_cuda():
    """False only for a build that found no CUDA headers, so a broken stand-in still fails."""
    cache = BUILD / "CMakeCache.txt"
    return not cache.exists() or "GNNC_WITH_CUDA:INTERNAL=OFF" not in cache.read_text()


def launcher(device):
    """The words that go before a command that uses the device. CUDA is the stand-in driver."""
    if device == "cuda" and not has_cuda():
        raise unittest.SkipTest("this build has no CUDA support")
    return [ROOT / "scripts/with-cuda-sim"] if device == "cuda" else []


def run(trainer, command, *arguments, device="cpu", **options):
    """Runs one of a trainer's commands."""
    return call(*launcher(device), trainer, command, "--device", device, *arguments, **options)


def _digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@functools.cache
def _trainer_cache():
    """A folder for this build of the compiler and the runtime. Other builds' are removed."""
    parts = sorted([*GNNC.parent.glob("gnnc*"), *GNNC.parent.parent.glob("lib*/gnnc/*")])
    folder = BUILD / "test/trainers" / _digest([(p, p.stat().st_mtime_ns) for p in parts])
    folder.mkdir(parents=True, exist_ok=True)
    for stale in set(folder.parent.iterdir()) - {folder}:
        shutil.rmtree(stale, ignore_errors=True)
    return folder


def compile_program(text, *flags, precision="f32"):
    """The trainer of a program that imports nothing, compiled once for each build."""
    trainer = _trainer_cache() / _digest((text, flags, precision))
    if not trainer.exists():
        with tempfile.TemporaryDirectory(dir=trainer.parent) as folder:
            Path(folder, "model.gnn").write_text(text)
            gnnc("compile", "model.gnn", "--precision", precision, *flags, cwd=folder)
            Path(folder, "model").replace(trainer)
    return trainer


def _cell(value):
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else value


def write_tables(folder, **tables):
    """Writes NAME.csv from each {column: cells}. A cell may be a list, or None for empty."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(columns)
            writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))
    return folder


def cut_into_parts(model, data, parts, folder, *flags):
    """Imports tables for a model's file into FOLDER/store, and gives the folder of its parts."""
    store, cut = folder / "store", folder / f"parts-{parts}"
    if not store.exists():
        gnnc("import", data, "--model", model, "-o", store)
    if not cut.exists():
        gnnc("partition", store, "--parts", parts, "-o", cut, *flags)
    return cut


def read_tensors(path):
    """A safetensors file as {name: Tensor}, with flat values."""
    raw = Path(path).read_bytes()
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    header = json.loads(raw[8:start])
    header.pop("__metadata__", None)
    codes = {"F32": "f", "F64": "d", "I32": "i", "I64": "q", "U8": "B"}
    tensors = {}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        values = array.array(codes[entry["dtype"]], raw[start + first : start + last])
        tensors[name] = Tensor(entry["shape"], values.tolist())
    return tensors


def write_tensors(path, tensors):
    """Writes {name: (shape, flat values)} as safetensors in F32."""
    header, body = {}, bytearray()
    for name, (shape, values) in tensors.items():
        first = len(body)
        body += array.array("f", values).tobytes()
        header[name] = {"dtype": "F32", "shape": list(shape), "data_offsets": [first, len(body)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + body)
    return path


def read_csv(path):
    """The rows of a CSV file, each as {column: text}."""
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


read_log = commands.read_log


def wait_for_epochs(run_folder, count, job):
    """Waits until a process that is training has logged that many epochs."""
    log = run_folder / "metrics.jsonl"
    while not log.exists() or log.read_text().count("\n") < count:
        if job.poll() is not None:
            raise CommandError(f"training ended with {job.returncode}: {job.communicate()}")
        time.sleep(0.01)


class TestCase(unittest.TestCase):
    """Gives each test an empty folder, `self.folder`."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="gnnc-test-")))

    def tables(self, name="data", /, **tables):
        return write_tables(self.folder / name, **tables)

    def _weights(self, weights):
        file = self.folder / "weights.safetensors"
        return ("--weights", write_tensors(file, weights)) if weights else ()

    def train(self, trainer, data, *arguments, **options):
        """Trains into a new folder, and returns it."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        run(trainer, "train", "--data", data, "--out", out, *arguments, **options)
        return out

    def untrained(self, trainer, data, *arguments):
        """The flags that give a command the model's first weights."""
        return ("--weights", TestCase.train(self, trainer, data, "--epochs", 0, *arguments))

    def predict(self, trainer, data, *arguments, weights=None, **options):
        """Each output as a list of rows, without the ids."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        arguments = (*arguments, *self._weights(weights))
        run(trainer, "predict", "--data", data, "--out", out, *arguments, **options)
        return {
            file.stem: [
                [float(cell) for column, cell in row.items() if column.startswith(file.stem)]
                for row in read_csv(file)
            ]
            for file in out.iterdir()
        }

    def grad(self, trainer, data, *arguments, weights=None, device="cpu"):
        """The result of `grad`. `weights` is {name: (shape, flat values)}."""
        arguments = (*arguments, *self._weights(weights))
        out = self.folder / "grad.safetensors"
        out.unlink(missing_ok=True)
        run(trainer, "grad", "--data", data, "--out", out, *arguments, device=device)
        return read_tensors(out)

    def assert_same_gradients(self, actual, expected):
        """Two results of `grad` agree to rounding."""
        names = [name for name in expected if not name.startswith("output.")]
        whole = math.hypot(*(value for name in names for value in expected[name].values))
        for name in names:
            error = math.dist(actual[name].values, expected[name].values)
            self.assertLessEqual(error, 1e-5 * whole, name)

    def assert_close(self, actual, expected, tolerance=1e-5):
        """Each number is within a relative tolerance, so 0, infinities and NaN must be exact."""
        actual = actual.values if isinstance(actual, Tensor) else list(actual)
        self.assertEqual(len(actual), len(expected), f"{actual[:20]} is not {expected[:20]}")
        for index, (a, e) in enumerate(zip(actual, expected)):
            if not (math.isclose(a, e, rel_tol=tolerance) or (math.isnan(a) and math.isnan(e))):
                self.fail(f"element {index} is {a}, not {e}, in {actual[:20]}")
