"""Runs clang-tidy on the build's units that have not been found clean before.

A unit is one folder's sources. A clean result is remembered under a hash of the tool, its
settings, the compile command and every file that the unit includes.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = ROOT / ".clang-tidy"
TIDY = "clang-tidy-22"


@dataclass(frozen=True)
class Unit:
    source: Path
    includes: frozenset[Path]
    fingerprint: str


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def units_of(build: Path) -> list[Unit]:
    database = build / "compile_commands.json"
    commands = {Path(entry["file"]): entry["command"] for entry in json.loads(database.read_text())}
    scan = output_of(
        "clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database}"
    )
    version = output_of(TIDY, "--version")
    units = []
    for unit in json.loads(scan)["translation-units"]:
        found = unit["commands"][0]
        source = Path(found["input-file"])
        includes = frozenset(map(Path, found["file-deps"]))
        contents = sorted(map(content_hash, [*includes, SETTINGS]))
        digest = hashlib.sha256(repr((version, commands[source], contents)).encode())
        units.append(Unit(source, includes, digest.hexdigest()))
    return units


def is_clean(unit: Unit, build: Path, cache: Path) -> bool:
    command = [TIDY, "--quiet", f"--config-file={SETTINGS}", f"-p={build}", str(unit.source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    else:
        (cache / unit.fingerprint).touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="report those that are in no unit")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    build = args.build.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    units = units_of(build)
    for source in args.sources:
        if not any(source.resolve() in unit.includes for unit in units):
            print(f"clang-tidy: {source} is not part of this build", file=sys.stderr)
    stale = [unit for unit in units if not (args.cache / unit.fingerprint).exists()]
    print(f"clang-tidy: checking {len(stale)} of {len(units)} units", file=sys.stderr)
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = list(pool.map(lambda unit: is_clean(unit, build, args.cache), stale))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
