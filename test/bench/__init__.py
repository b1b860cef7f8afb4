"""Tests of the benchmark models, and of the scripts that run them."""

import sys

from e2e import support

# The scripts in bench/ import each other by their plain names.
sys.path.append(str(support.ROOT / "bench"))
