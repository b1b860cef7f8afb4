"""Configures lit. `lit-22 -v test/passes/NAME.mlir` runs one file.

GNNC_BUILD_DIR names the build folder (default: build), and GNNC a compiler outside it.
"""

import os
import shutil
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
build = Path(os.environ.get("GNNC_BUILD_DIR", tests.parent / "build")).resolve()
compiler = Path(os.environ.get("GNNC", build / "bin/gnnc")).resolve()

config.name = "gnnc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".gnn", ".mlir", ".test"]
config.excludes = ["Inputs", "conformance"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test/lit")
config.substitutions.append(("%{root}", str(tests.parent)))

llvm = Path(os.environ.get("GNNC_LLVM_ROOT", "/usr/lib/llvm-22"))
cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
path = os.pathsep.join(
    map(str, [compiler.parent, llvm / "bin", os.environ["PATH"], cuda / "bin", build / "cuda/bin"])
)
config.environment["PATH"] = path
if shutil.which("ptxas", path=path):
    config.available_features.add("ptxas")
