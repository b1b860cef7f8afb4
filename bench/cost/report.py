"""The estimates as Markdown tables, and as JSON."""

import collections
import re
from collections.abc import Iterable, Sequence
from typing import Any

from cost import card
from cost.estimate import Epoch, Estimate

LABEL = "Estimates for an H100, from a model. Nothing here was timed."
COLUMNS = (
    *("Launch", "Tasks", "With work", "Busy blocks", "Longest task, cycles", "Longest item, edges"),
    *("Load rounds", "Loads in flight", "Registers", "Spilt", "Bound", "Next bound, µs"),
    "Estimated µs",
)
SUMMARY = re.compile(r"^\| Workload +\| Steps .*(\n\|.*)*", re.MULTILINE)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _row(launch: Estimate) -> list[object]:
    cells: list[object] = [""] * 9
    if detail := launch.detail:
        work = detail.work
        cells = [
            work.tasks,
            f"{work.working_tasks / work.tasks:.0%}",
            f"{work.busy_blocks}/{work.blocks}",
            round(detail.longest_task_cycles),
            "no list" if detail.walks and not detail.listed else work.longest_item or "",
            ",".join(str(loop.rounds) for loop in detail.edge_loops),
            ",".join(str(loop.in_flight) for loop in detail.edge_loops),
            detail.registers,
            detail.spilt_bytes or "",
        ]
    others = {name: seconds for name, seconds in launch.bounds.items() if name != launch.bound}
    second = max(others, key=others.__getitem__)
    following = f"{second} {others[second] * 1e6:.1f}"
    return [launch.title, *cells, launch.bound, following, f"{launch.seconds * 1e6:.1f}"]


def launches(name: str, epoch: Epoch) -> str:
    text = f"## {name}\n\n{LABEL}\n\n{_table(COLUMNS, map(_row, epoch.launches))}\n\n"
    text += f"Estimated epoch: {epoch.seconds * 1e3:.3g} ms."
    if epoch.steps > 1:
        text += (
            f" It has {epoch.steps} steps, each taken to cost the card the"
            f" {epoch.step_seconds * 1e3:.3g} ms of the middle one, above. A core of the host is"
            f" taken to build its part of a batch in {epoch.host_seconds * 1e3:.2g} ms, and"
            f" {card.HOST_BUILDERS} cores do so meanwhile."
        )
    return text


def _shares(epoch: Epoch) -> str:
    seconds: dict[str, float] = collections.defaultdict(float)
    for each in epoch.launches:
        seconds["cuBLAS" if each.name.startswith("cuBLAS") else each.bound] += each.seconds
    largest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:3]
    return ", ".join(f"{name} {seconds[name] / epoch.step_seconds:.0%}" for name in largest)


def summary(epochs: dict[str, Epoch]) -> str:
    """The table of docs/cost-model.md."""
    header = ("Workload", "Steps", "Launches a step", "Estimated epoch, ms")
    rows = (
        (
            f"`{name}`",
            epoch.steps,
            sum(each.name != "upload" for each in epoch.launches),
            f"{epoch.seconds * 1e3:.3g}",
            _shares(epoch),
        )
        for name, epoch in epochs.items()
    )
    return _table((*header, "What bounds most of a step"), rows)


def with_summary(page: str, epochs: dict[str, Epoch]) -> str:
    return SUMMARY.sub(lambda _: summary(epochs), page, count=1)


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(each) for name, each in value._asdict().items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def as_json(epochs: dict[str, Epoch]) -> dict[str, Any]:
    models = {
        name: {
            "estimated_epoch_seconds": epoch.seconds,
            "steps": epoch.steps,
            "estimated_host_seconds": epoch.host_seconds,
            "launches": [
                {**_plain(each), "bound": each.bound, "estimated_seconds": each.seconds}
                for each in epoch.launches
            ],
        }
        for name, epoch in epochs.items()
    }
    return {"version": 1, "note": LABEL, "models": models}
