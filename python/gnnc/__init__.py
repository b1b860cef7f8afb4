"""Writes datasets for the gnnc compiler, and runs it and its trainers.

`gnnc.torch`, `gnnc.pyg` and `gnnc.dgl` need those libraries, so they are imported on first use.
"""

import importlib
from types import ModuleType

from gnnc.commands import GnncError
from gnnc.compiler import compile, compile_text, import_data, init
from gnnc.serving import Server, serve, serve_text
from gnnc.tables import write_tables
from gnnc.trainer import Run, Series, Trainer
from gnnc.weights import read_weights, write_weights

__all__ = [
    "GnncError",
    "Run",
    "Series",
    "Server",
    "Trainer",
    "compile",
    "compile_text",
    "import_data",
    "init",
    "read_weights",
    "serve",
    "serve_text",
    "write_tables",
    "write_weights",
]


def __getattr__(name: str) -> ModuleType:
    if name not in ("dgl", "pyg", "torch"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"gnnc.{name}")
