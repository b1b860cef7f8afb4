"""The results of a comparison as JSON holds them, and as a Markdown table.

They are {"device": text, ..., "workloads": {name: {system: figures}}}. A system is `gnnc` or a
peer. Its figures have `epoch_seconds` and `peak_mib`, or else `error`.
"""

import statistics
from collections.abc import Iterable
from typing import Any, NamedTuple

from peer_runs import TITLES

Results = dict[str, Any]


class Speedup(NamedTuple):
    ratio: float
    peer: str


def is_simulated(results: Results) -> bool:
    return "simulated" in results["device"]


def speedups(results: Results) -> dict[str, Speedup]:
    """Over the fastest peer, for each workload that gnnc and a peer both ran."""
    found = {}
    for name, systems in results["workloads"].items():
        times = {key: each["epoch_seconds"] for key, each in systems.items() if "error" not in each}
        own = times.pop("gnnc", None)
        if own and times and not is_simulated(results):
            found[name] = min(Speedup(seconds / own, peer) for peer, seconds in times.items())
    return found


def table_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table_head(*titles: str) -> str:
    return f"{table_row(titles)}\n{'|---' * len(titles)}|"


def table(results: Results) -> str:
    """Milliseconds of an epoch and peak host memory, followed by whatever did not run."""
    workloads, ratios = results["workloads"], speedups(results)
    peers = [peer for peer in TITLES if any(peer in systems for systems in workloads.values())]

    def cell(system: str, figures: dict[str, Any]) -> str:
        if "error" in figures:
            return "not run"
        if system == "gnnc" and is_simulated(results):
            return "simulated"
        milliseconds = 1e3 * figures["epoch_seconds"]
        digits = 0 if milliseconds >= 100 else 1 if milliseconds >= 10 else 2
        return f"{milliseconds:,.{digits}f} ms, {figures['peak_mib']:,.0f} MiB"

    lines = [table_head("Workload", "gnnc", *(TITLES[peer] for peer in peers), "Speed-up")]
    notes: dict[str, list[str]] = {}
    for name, systems in workloads.items():
        cells = [cell(system, systems[system]) for system in ("gnnc", *peers)]
        ratio = f"{ratios[name].ratio:.1f}" if name in ratios else "-"
        lines.append(table_row([f"`{name}`", *cells, ratio]))
        for system, figures in systems.items():
            if "error" in figures:
                notes.setdefault(f"{TITLES.get(system, system)}: {figures['error']}", []).append(
                    name
                )
    lines.append(f"\nOne epoch and the host's peak memory, on {results['device']}.")
    if ratios:
        mean = statistics.geometric_mean(each.ratio for each in ratios.values())
        lines.append(f"Over the fastest peer, the geometric mean of {len(ratios)} is {mean:.1f}.")
    lines += [f"Not run ({', '.join(names)}): {note}" for note, names in notes.items()]
    return "\n".join(lines)
