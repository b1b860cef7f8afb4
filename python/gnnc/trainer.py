"""A trainer's commands, and the run folder that training leaves."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnc.commands import PathLike, call, flags, read_log
from gnnc.formulas import escape, unescape
from gnnc.tables import Data, Table, columns_of, on_disk
from gnnc.weights import Arrays, Weights, category_names, read_weights, write_weights

# The `gnnc` command imports this package, and pandas would take most of its time.
if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Run:
    """A run folder. It can be passed wherever weights are wanted."""

    path: Path
    #: The best epoch's line of the log.
    best: dict[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)

    def history(self) -> "pd.DataFrame":
        """The log, with a row for each epoch."""
        import pandas as pd

        return pd.DataFrame(read_log(self.path))


@dataclass(frozen=True)
class Series:
    """Runs that differ in their seed or fold."""

    path: Path
    #: Over the runs' best epochs. `std` is the sample standard deviation.
    mean: dict[str, float | None]
    std: dict[str, float | None]
    runs: list[Run]


def _write_ids(ids: Iterable[object] | PathLike | None, file: Path) -> PathLike | None:
    if ids is None or not isinstance(ids, Iterable) or isinstance(ids, str):
        return ids
    lines = [str(item) for item in (ids.tolist() if hasattr(ids, "tolist") else ids)]
    for line in lines:
        if not line or "\n" in line:
            raise ValueError(f"ids: {line!r} cannot be listed: it is empty or has a line break")
    # The byte-order mark keeps `encoding=` from applying to this file.
    file.write_text("".join(escape(line) + "\n" for line in lines), encoding="utf-8-sig")
    return file


def _write_pairs(pairs: Table | PathLike | None, file: Path) -> PathLike | None:
    if pairs is None or isinstance(pairs, str) or hasattr(pairs, "__fspath__"):
        return pairs
    import pandas as pd

    cells = {
        escape(name): [escape(cell) if isinstance(cell, str) else cell for cell in column.tolist()]
        for name, column in columns_of("pairs", pairs).items()
    }
    pd.DataFrame(cells).to_csv(file, index=False, quoting=csv.QUOTE_ALL, encoding="utf-8-sig")
    return file


def _read_frame(file: Path, categories: list[set[str]]) -> "pd.DataFrame":
    import pandas as pd

    # Ids and names are text, even `007` and `NA`.
    frame = pd.read_csv(file, dtype=str, keep_default_na=False)
    for column in frame.columns:
        if (escaped := frame[column].str.startswith("'")).any():
            frame.loc[escaped, column] = frame.loc[escaped, column].map(unescape)
    for column in frame.columns.difference(["id", "src", "dst"]):
        if not any(frame[column].isin(names).all() for names in categories):
            with suppress(ValueError):
                frame[column] = frame[column].astype(np.float32)
    return frame


class Trainer:
    """A compiled model. Further keyword arguments of each method are the command's flags."""

    def __init__(self, path: PathLike, quiet: bool = False) -> None:
        self.path = Path(path).absolute()
        #: Whether to hide progress and warnings.
        self.quiet = quiet

    def __repr__(self) -> str:
        return f"Trainer({str(self.path)!r})"

    @contextmanager
    def _scratch(self, weights: Weights | None) -> Iterator[tuple[Path, PathLike | None]]:
        """A temporary folder, and the weights as a path."""
        with tempfile.TemporaryDirectory(prefix="gnnc-") as folder:
            if isinstance(weights, Mapping):
                weights = write_weights(Path(folder, "weights.safetensors"), weights)
            yield Path(folder), weights

    def _call(self, command: str, data: Data, **options: object) -> str:
        with on_disk(data) as path:
            return call(self.path, [command, *flags({"data": path, **options})], self.quiet)

    def train(
        self, data: Data, out: PathLike, *, weights: Weights | None = None, **options: object
    ) -> Run:
        """Trains into the run folder `out`."""
        resumes_series = options.get("resume") and Path(out, "series.json").exists()
        if resumes_series or any(options.get(key) is not None for key in ("seeds", "folds")):
            raise ValueError("train gives one run; for seeds or folds, call train_series")
        with self._scratch(weights) as (_, file):
            best = self._call("train", data, out=out, weights=file, **options)
        return Run(Path(out).absolute(), json.loads(best))

    def train_series(
        self,
        data: Data,
        out: PathLike,
        *,
        seeds: Iterable[int] | None = None,
        folds: int | None = None,
        weights: Weights | None = None,
        **options: object,
    ) -> Series:
        """Trains a run for each seed and fold, each in a folder of its own below `out`."""
        path = Path(out).absolute()
        if seeds is None and folds is None and not (path / "series.json").exists():
            raise ValueError("train_series needs seeds or folds")
        listed = None if seeds is None else ",".join(map(str, seeds))
        with self._scratch(weights) as (_, file):
            self._call("train", data, out=out, seeds=listed, folds=folds, weights=file, **options)
        summary = json.loads((path / "summary.json").read_text())
        runs = [Run(path / name, best) for name, best in summary["runs"].items()]
        return Series(path, summary["mean"], summary["std"], runs)

    def evaluate(self, data: Data, weights: Weights, **options: object) -> dict[str, Any]:
        """The loss and metrics of each split."""
        with self._scratch(weights) as (_, file):
            return dict(json.loads(self._call("eval", data, weights=file, **options)))

    def _predict(self, data: Data, folder: Path, ids: Any, pairs: Any, **options: object) -> Path:
        ids, pairs = _write_ids(ids, folder / "ids.txt"), _write_pairs(pairs, folder / "pairs.csv")
        self._call("predict", data, out=folder / "outputs", ids=ids, pairs=pairs, **options)
        return folder / "outputs"

    def predict(
        self,
        data: Data,
        weights: Weights,
        *,
        ids: Iterable[object] | PathLike | None = None,
        pairs: Table | PathLike | None = None,
        **options: object,
    ) -> Arrays:
        """Each output as an array, with its rows in input order."""
        with self._scratch(weights) as (folder, file):
            out = self._predict(data, folder, ids, pairs, weights=file, format="npy", **options)
            return {path.stem: np.load(path) for path in sorted(out.glob("*.npy"))}

    def predict_frames(
        self,
        data: Data,
        weights: Weights,
        *,
        ids: Iterable[object] | PathLike | None = None,
        pairs: Table | PathLike | None = None,
        **options: object,
    ) -> "dict[str, pd.DataFrame]":
        """Each output as a data frame, with the rows' ids and the names of categories."""
        with self._scratch(weights) as (folder, file):
            out = self._predict(data, folder, ids, pairs, weights=file, format="csv", **options)
            categories = category_names(file) if file else []
            return {path.stem: _read_frame(path, categories) for path in sorted(out.glob("*.csv"))}

    def grad(self, data: Data, weights: Weights | None = None, **options: object) -> Arrays:
        """One training step's `loss`, `output.NAME` and `grad.PARAMETER`."""
        with self._scratch(weights) as (folder, file):
            self._call("grad", data, out=folder / "grad.safetensors", weights=file, **options)
            return read_weights(folder / "grad.safetensors")

    def plan(self, data: Data, **options: object) -> str:
        """The description of a run's memory and steps."""
        return self._call("plan", data, **options)
