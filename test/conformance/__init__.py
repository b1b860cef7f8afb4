"""Programs with the results that PyTorch Geometric computes for them in float64."""

import json
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
CASES = json.loads((FOLDER / "cases/index.json").read_text())


def case_file(name, suffix):
    return FOLDER / "cases" / f"{name}.{suffix}"
