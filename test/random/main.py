"""Compiles random programs and compares their trainers with the reference evaluator."""

import argparse
import collections
import itertools
import sys
import tempfile
import time
from pathlib import Path

from check import check
from e2e import support
from samples import generate, optional_passes
from shrink import shrink


def parse_arguments():
    parser = argparse.ArgumentParser(prog="test/random/run", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="run just these samples")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--seconds", type=float, default=60, help="when to stop (default: 60)")
    parser.add_argument("--shrink", type=float, default=120, help="seconds for each failure")
    parser.add_argument(
        "--keep", type=Path, default=support.BUILD / "test/failures", help="folder for failures"
    )
    return parser.parse_args()


def main():
    args = parse_arguments()
    deadline = time.monotonic() + args.seconds
    seeds = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(args.first))
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "sample")
        for seed in args.seeds or seeds:
            sample = generate(seed, optional_passes())
            outcome = check(sample, folder)
            counts[outcome.verdict] += 1
            if outcome.verdict == "fails":
                kept = args.keep.resolve() / str(seed)
                sample = shrink(sample, outcome, folder, args.shrink)
                outcome = check(sample, kept, [outcome.stage])
                print(f"{seed} fails in {' '.join(outcome.stage)}, kept in {kept}:", end=" ")
            else:
                print(seed, sample.precision, outcome.verdict, end=" ")
            print(outcome.reason, flush=True)
    print(", ".join(f"{verdict}: {counts[verdict]}" for verdict in ("agrees", "rejected", "fails")))
    return bool(counts["fails"])


if __name__ == "__main__":
    sys.exit(main())
