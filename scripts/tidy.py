"""Runs clang-tidy on the files that have not been found clean before.

A clean result is remembered under a hash of the tool, its settings, the compile command and
every file that the source includes. Paths are relative, so checkouts share the results.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


@functools.cache
def content_hash(path: str | Path) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def settings_of(source: Path) -> list[Path]:
    files = (folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT))
    return [file for file in files if file.exists()]


def fingerprints(build: Path) -> dict[Path, str]:
    """A hash of all that decides the findings, for each source that the build compiles."""
    database = build / "compile_commands.json"
    commands = {Path(entry["file"]): entry["command"] for entry in json.loads(database.read_text())}
    scan = output_of(
        "clang-scan-deps-22", "-format=experimental-full", f"-compilation-database={database}"
    )
    version = output_of(TIDY, "--version")
    hashes = {}
    for unit in json.loads(scan)["translation-units"]:
        found = unit["commands"][0]
        source = Path(found["input-file"])
        command = commands[source].replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
        contents = sorted(map(content_hash, [*found["file-deps"], *settings_of(source)]))
        hashes[source] = hashlib.sha256(repr((version, command, contents)).encode()).hexdigest()
    return hashes


def is_clean(source: Path, build: Path, record: Path | None) -> bool:
    done = subprocess.run([TIDY, "--quiet", "-p", build, source], capture_output=True, text=True)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    elif record:
        record.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    build = args.build.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    records = {source: args.cache / key for source, key in fingerprints(build).items()}
    sources = [source.resolve() for source in args.sources]
    stale = [source for source in sources if not (source in records and records[source].exists())]
    print(f"clang-tidy: checking {len(stale)} of {len(sources)} files", file=sys.stderr)
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = list(pool.map(lambda source: is_clean(source, build, records.get(source)), stale))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
