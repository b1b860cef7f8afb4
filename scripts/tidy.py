"""Runs clang-tidy on the build's units that have not been found clean before.

A unit is one folder's sources. A clean result is remembered under a hash of the tool, its
settings, the compile command and every file that the unit includes.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from units import Unit, checker_options, output_of, read_units, succeeds

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = ROOT / ".clang-tidy"
TIDY = "clang-tidy-22"


def is_clean(unit: Unit, build: Path, record: Path) -> bool:
    clean = succeeds(TIDY, "--quiet", f"--config-file={SETTINGS}", f"-p={build}", unit.source)
    if clean:
        record.touch()
    return clean


def main() -> int:
    parser = checker_options(__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="report those that are in no unit")
    args = parser.parse_args()

    build = args.build.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)
    units = read_units(build / "compile_commands.json")
    for source in args.sources:
        if not any(source.resolve() in unit.includes for unit in units):
            print(f"clang-tidy: {source} is not part of this build", file=sys.stderr)
    version = output_of(TIDY, "--version")
    records = {unit: args.cache / unit.fingerprint(version, SETTINGS) for unit in units}
    stale = [unit for unit in units if not records[unit].exists()]
    print(f"clang-tidy: checking {len(stale)} of {len(units)} units", file=sys.stderr)
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = list(pool.map(lambda unit: is_clean(unit, build, records[unit]), stale))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
