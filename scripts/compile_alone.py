"""Checks that each source compiles outside its folder's unity unit, and each header by itself.

Most of that time would go to parsing the same headers again, so they are precompiled. A file is
given only a header that it includes anyway, so a missing #include still fails. A clean result is
remembered under a hash of the compiler, the command and every file that is included.
"""

import json
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from units import Unit, checker_options, output_of, read_units, succeeds

# Precompiling a header costs about as much as parsing it twice.
LEAST_USERS = 3


def flags_of(command: str) -> list[str]:
    """The compiler and its flags. CMake's commands end with `-o OBJECT -c SOURCE`."""
    return shlex.split(command)[:-4]


def own_command(file: Path, built: list[Unit]) -> str | None:
    """With the flags of the unit that holds the file, or for a header those of a neighbour."""
    users = [unit for unit in built if file in unit.includes and unit.source.suffix != ".c"]
    if not users:
        return None
    neighbours = {file.with_suffix(".cpp")}, set(file.parent.glob("*.cpp"))
    unit = max(users, key=lambda unit: [not each.isdisjoint(unit.includes) for each in neighbours])
    language = "c++-header" if file.suffix == ".h" else "c++"
    return shlex.join([*flags_of(unit.command), "-x", language, "-fsyntax-only", str(file)])


def units_alone(files: list[Path], build: Path, scratch: Path) -> list[Unit]:
    built = read_units(build / "compile_commands.json")
    entries = []
    for file in sorted(set(files) - {unit.source for unit in built}):
        if command := own_command(file, built):
            entries.append({"directory": str(build), "file": str(file), "command": command})
        else:
            print(f"compiling alone: {file} is not part of this build's C++", file=sys.stderr)
    (scratch / "commands.json").write_text(json.dumps(entries))
    return read_units(scratch / "commands.json")


def share_headers(
    units: list[Unit], sizes: dict[Path, int]
) -> Iterator[tuple[Path | None, list[Unit]]]:
    """Groups units that have the same flags by the header that saves them the most parsing."""
    while sizes:
        users = {
            header: [unit for unit in units if header in unit.includes and header != unit.source]
            for header in sizes
        }
        # The square prefers a large header for some units to a small one for all of them.
        saving = {each: (len(users[each]) - LEAST_USERS + 1) * sizes[each] ** 2 for each in sizes}
        best = max(saving, key=saving.__getitem__)
        if saving[best] <= 0:
            break
        yield best, users[best]
        units = [unit for unit in units if unit not in users[best]]
    for unit in units:
        yield None, [unit]


def compiles(header: Path | None, units: list[Unit], records: dict[Unit, Path]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        parsed, reuse = Path(scratch, "header.pch"), []
        if header:
            flags = [*flags_of(units[0].command), "-fpch-instantiate-templates", "-x", "c++-header"]
            if not succeeds(*flags, header, "-o", parsed):
                return False
            reuse = ["-include-pch", str(parsed)]
        clean = [unit for unit in units if succeeds(*shlex.split(unit.command), *reuse)]
    for unit in clean:
        records[unit].touch()
    return clean == units


def main() -> int:
    parser = checker_options(__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="only .cpp and .h files are checked")
    args = parser.parse_args()

    args.cache.mkdir(parents=True, exist_ok=True)
    files = [file.resolve() for file in args.files if file.suffix in (".cpp", ".h")]
    with tempfile.TemporaryDirectory() as scratch:
        units = units_alone(files, args.build.resolve(), Path(scratch))
    if not units:
        sys.exit("compiling alone: there is nothing to check")
    version = output_of(flags_of(units[0].command)[0], "--version")
    records = {unit: args.cache / unit.fingerprint(version) for unit in units}
    stale = defaultdict(list)
    for unit in units:
        if not records[unit].exists():
            stale[tuple(flags_of(unit.command))].append(unit)
    count = sum(map(len, stale.values()))
    print(f"compiling alone: checking {count} of {len(units)} files", file=sys.stderr)
    sizes = {unit.source: len(unit.includes) for unit in units if unit.source.suffix == ".h"}
    groups = [group for alike in stale.values() for group in share_headers(alike, sizes)]
    # The longest start first, so that the jobs end together.
    groups.sort(key=lambda group: -len(group[1]))
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = list(pool.map(lambda group: compiles(group[0], group[1], records), groups))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
