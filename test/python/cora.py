"""Stands in for the download of Cora in the manual's examples."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import torch

#: A table folder with paper.csv, paper.x.mtx and cites.csv, to use in place of generated data.
REAL = os.environ.get("GNNC_TEST_CORA")


def _read(folder):
    papers, cites = pd.read_csv(folder / "paper.csv"), pd.read_csv(folder / "cites.csv")
    x = scipy.io.mmread(folder / "paper.x.mtx").toarray()
    return x, papers.y.to_numpy(), papers.split.to_numpy(), cites[["src", "dst"]].to_numpy().T


def _generate():
    random = np.random.default_rng(0)
    y = random.integers(7, size=700)
    x = random.random((700, 1433)) < np.where(np.arange(1433) % 7 == y[:, None], 0.04, 0.01)
    ends = random.integers(700, size=(2, 10_000))
    split = np.repeat(["train", "val", "test"], [140, 260, 300])
    return x, y, split, ends[:, y[ends[0]] == y[ends[1]]]


def tensors():
    """The features, the labels, the edges in both directions, and the masks by name."""
    x, y, split, ends = _read(Path(REAL)) if REAL else _generate()
    masks = {f"{part}_mask": torch.tensor(split == part) for part in ("train", "val", "test")}
    both = torch.tensor(np.concatenate([ends, ends[::-1]], axis=1))
    return torch.tensor(x, dtype=torch.float32), torch.tensor(y), both, masks
