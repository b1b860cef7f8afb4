"""The build's compile commands, with the files that each one reads."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    # The source is one of them.
    includes: frozenset[Path]

    def fingerprint(self, version: str, *settings: Path) -> str:
        """A hash of all that the verdict of a tool of that version can depend on."""
        contents = sorted(map(content_hash, [*self.includes, *settings]))
        return hashlib.sha256(repr((version, self.command, contents)).encode()).hexdigest()


def checker_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def succeeds(*command: str | Path) -> bool:
    """Prints the messages of a command that fails, in one piece."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_units(database: Path) -> list[Unit]:
    """Those of a compile_commands.json."""
    commands = {Path(entry["file"]): entry["command"] for entry in json.loads(database.read_text())}
    scan = output_of(
        "clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database}"
    )
    path_of = functools.cache(Path)
    units = []
    for unit in json.loads(scan)["translation-units"]:
        found = unit["commands"][0]
        source = Path(found["input-file"])
        units.append(Unit(source, commands[source], frozenset(map(path_of, found["file-deps"]))))
    return units
