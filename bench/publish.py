"""Writes a comparison's figures into the manual, between pairs of HTML comments."""

import math
import re
import sys
from pathlib import Path

import plot
import results
from modes import LIBRARIES, MODES
from results import Results
from workloads import WORKLOADS

REGION = re.compile(r"(?<=<!-- bench/compare -->\n).*?(?=<!-- end -->)", re.DOTALL)


def shortcomings(found: Results) -> list[str]:
    """Whatever makes the run less than a race against each peer at its best."""
    reasons = results.list_failures(found)
    if not found["device"].startswith("cpu") or (found["precision"], found["scale"]) != ("f32", 1):
        reasons.append("It is not on the CPU, in f32, at scale 1")
    if not found["peers_keep_memory"]:
        reasons.append("The peers had the default allocator")
    for name, workload in WORKLOADS.items():
        systems = found["workloads"].get(name, {})
        modes = [mode.name for mode in MODES.values() if mode.suits(workload, "cpu", "f32")]
        if absent := [each for each in ("gnnc", *modes) if each not in systems]:
            reasons.append(f"{name} did not run in {', '.join(absent)}")
        if lacks := {figures["lacks"] for figures in systems.values() if "lacks" in figures}:
            reasons.append(f"{name} ran without {', '.join(lacks)}")
    return reasons


def headline(found: Results) -> str:
    speedups = results.speedups(found)
    mean = results.geometric_mean(speedups)
    # More digits would be noise, and rounding the least down promises nothing unmeasured.
    least = math.floor(10 * min(each.ratio for each in speedups.values())) / 10
    return (
        f"On a CPU, an epoch is **about {mean:.0f} times as fast** as in the fastest mode of PyG or"
        " DGL. That is the\ngeometric mean of [twelve workloads](docs/performance.md), on which the"
        f" least is {least:.1f} times.\n"
    )


def comparison(found: Results) -> str:
    systems = next(iter(found["workloads"].values()))
    peers = [
        f"{title} {systems[library]['version']} on PyTorch {systems[library]['torch']}"
        for library, title in LIBRARIES.items()
    ]
    return (
        "![The speed-up on each workload](speed.svg)\n\n"
        f"{results.rows(found)}\n\n"
        f"- Processor: {found['processor']}{found['device'].removeprefix('cpu')}.\n"
        f"- Peers: {', and '.join(peers)}.\n"
    )


def write(found: Results, root: Path) -> None:
    """Changes nothing unless it can change everything."""
    if reasons := shortcomings(found):
        sys.exit("\n".join(["this run cannot be published:", *reasons]))
    files = {root / "docs/speed.svg": plot.draw(results.speedups(found))}
    for page, text in (("README.md", headline(found)), ("docs/performance.md", comparison(found))):
        parts = REGION.split((root / page).read_text()) if (root / page).exists() else []
        if len(parts) != 2:
            sys.exit(f"{root / page} has no single place for the figures")
        files[root / page] = text.join(parts)
    for file, text in files.items():
        file.write_text(text)
