"""Scores requests against a stored graph, in this process."""

import json
import operator
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gnnc.cache import compiled
from gnnc.columns import to_column
from gnnc.commands import GnncError, PathLike, flags
from gnnc.compiler import define_flags
from gnnc.serving_handle import USAGE, Handle, load
from gnnc.serving_rows import give_tables, placed, texts
from gnnc.tables import Data, Table, on_disk
from gnnc.weights import Arrays, Weights, write_weights

Added = Mapping[str, Table] | None


def _listed(ids: Iterable[object]) -> list[str]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise TypeError(f"ids is a list, such as [{ids!r}]")
    return texts(to_column(ids if hasattr(ids, "shape") else list(ids)))


class Server:
    """A store and weights, open in a library of `gnnc compile --shared`. Threads may share it.

    The `add` of each method has tables of new rows, which count for that call alone.
    """

    def __init__(
        self,
        library: PathLike,
        store: Data,
        weights: Weights | None = None,
        *,
        time: str | None = None,
        device: str | None = None,
        threads: int | None = None,
        quiet: bool = False,
    ) -> None:
        self._functions, self._quiet = load(Path(library)), quiet
        self._options = {"device": device, "threads": threads}
        opener = Handle(self._functions, quiet)
        if time is not None:
            opener.call("set_option", "time", time)
        if isinstance(weights, Mapping):
            with tempfile.TemporaryDirectory(prefix="gnnc-") as folder:
                file = write_weights(Path(folder, "weights.safetensors"), weights)
                opener.call("load_weights", str(file))
        elif weights is not None:
            opener.call("load_weights", os.fspath(weights))
        with on_disk(store) as path:
            opener.call("open_store", os.fspath(path))
        described = json.loads(opener.text("describe") or "")
        self._sets, self._outputs = described["sets"], described["outputs"]
        self._opener: Handle | None = opener
        # By process, since a handle does not survive a fork.
        self._idle = {os.getpid(): [self._new_handle(opener)]}

    def close(self) -> None:
        """Frees the store, once the calls that are under way have ended."""
        self._opener, self._idle = None, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_handle(self, opener: Handle) -> Handle:
        handle = Handle(self._functions, self._quiet)
        for name, value in self._options.items():
            if value is not None:
                handle.call("set_option", name, str(value))
        handle.call("share_store", opener.address)
        return handle

    @contextmanager
    def _handle(self) -> Iterator[Handle]:
        opener, idle = self._opener, self._idle.setdefault(os.getpid(), [])
        if opener is None:
            raise GnncError("the server is closed", USAGE)
        try:
            handle = idle.pop()
        except IndexError:
            handle = self._new_handle(opener)
        try:
            yield handle
        finally:
            idle.append(handle)

    def _read(self, handle: Handle, of: str) -> Arrays:
        return {
            name: handle.output(name, output["shape"])
            for name, output in self._outputs.items()
            if output["set"] == of
        }

    def _only_scored_set(self) -> str:
        names = {output["set"] for output in self._outputs.values()} - {None}
        stored = sorted(name for name in names if not name.startswith("pairs("))
        if len(stored) > 1:
            raise GnncError(f"there are outputs on {', '.join(stored)}; choose with of=", USAGE)
        # The library says what is wrong with any other.
        return str(stored[0] if stored else next(iter(self._sets)))

    def _pairs(self) -> str:
        for name in self._sets:
            if name.startswith("pairs("):
                return str(name)
        raise GnncError("the model has no `pairs(...)`; call score", USAGE)

    def _rows(self, handle: Handle, of: str, ids: Iterable[object]) -> NDArray[np.int64]:
        with placed("ids"):
            if "src" in self._sets.get(of, ()):
                if all(output["set"] != of for output in self._outputs.values()):
                    # The library refuses the set, which says more than a refusal of the ids.
                    return np.empty(0, np.int64)
                return np.array([int(each) for each in _listed(ids)], np.int64)
            return handle.find_rows(of, _listed(ids))

    def score(
        self, ids: Iterable[object] | None = None, *, of: str | None = None, add: Added = None
    ) -> Arrays:
        """The outputs on the set `of`, with a row for each id, or else for each added row.

        An edge's id is its row number. `of` is needed only if several sets have outputs.
        """
        of = of or self._only_scored_set()
        with self._handle() as handle:
            counts = give_tables(handle, self._sets, add or {})
            if ids is not None:
                rows = self._rows(handle, of, ids)
            elif of in counts:
                rows = handle.stored_rows(of) + np.arange(counts[of], dtype=np.int64)
            else:
                raise GnncError(f"give ids, or add rows to {of}", USAGE)
            handle.call("score", of, rows, len(rows))
            return self._read(handle, of)

    def score_pairs(self, pairs: Table, *, add: Added = None) -> Arrays:
        """The outputs on the pairs, for a table with `src`, `dst` and what the score reads."""
        of = self._pairs()
        with self._handle() as handle:
            give_tables(handle, self._sets, {**(add or {}), of: pairs})
            handle.call("score_pairs")
            return self._read(handle, of)

    def top_k(self, ids: Iterable[object], k: int, *, add: Added = None) -> Arrays:
        """The `k` best new links of each source, best first, as columns: `src`, `dst`, the
        categories that the score reads, and the outputs on the pairs."""
        of = self._pairs()
        if not 0 <= operator.index(k) < 2**63:
            raise GnncError(f"k is a number of links, not {k}", USAGE)
        with self._handle() as handle:
            give_tables(handle, self._sets, add or {})
            sources = self._rows(handle, self._sets[of]["src"], ids)
            handle.call("top_k", sources, len(sources), operator.index(k))
            outputs = self._read(handle, of)
            name, values = next(iter(outputs.items()))
            found: dict[str, Any] = {}
            for end, rows in zip(("src", "dst"), handle.output_edges(name, len(values))):
                table = self._sets[of][end]
                found[end] = np.array([handle.text("row_id", table, row) for row in rows], str)
            return found | dict(self._categories(handle, of)) | outputs

    def _categories(self, handle: Handle, of: str) -> Iterator[tuple[str, NDArray[Any]]]:
        for name, kind in self._sets[of]["fields"].items():
            if kind != "category":
                continue
            try:
                numbers = handle.output(f"{of}.{name}", ()).astype(np.int64)
            except GnncError:
                continue  # The score does not read it.
            names = [handle.text("category_name", f"{of}.{name}", n) for n in numbers.tolist()]
            yield name, numbers if None in names else np.array(names, str)


def _serve(
    source: Path | str,
    store: Data,
    weights: Weights | None,
    defines: Mapping[str, object] | None,
    options: dict[str, Any],
) -> Server:
    own = {
        key: options.pop(key) for key in ("time", "device", "threads", "quiet") if key in options
    }
    library = compiled(source, ["--shared", *flags(options), *define_flags(defines)], "libmodel.so")
    return Server(library, store, weights, **own)


def serve(
    model: PathLike,
    store: Data,
    weights: Weights | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    **options: Any,
) -> Server:
    """Compiles a .gnn file into the cache, and opens a store with it.

    Further keyword arguments are those of `Server`, or else the compiler's flags.
    """
    return _serve(Path(model), store, weights, defines, options)


def serve_text(
    text: str,
    store: Data,
    weights: Weights | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    **options: Any,
) -> Server:
    """The same for a program given as text. Its imports need absolute paths."""
    return _serve(text, store, weights, defines, options)
