"""Checks of results, of memory accesses and of NCCL. What could not run is never passed."""

import json
import math
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import trainers

from kit.setting import CONFORMANCE, PACKED, Setting, explain

PASSED, FAILED, SKIPPED = "passed", "FAILED", "skipped"
# Most of a small run is the driver's start and its compiler, which need no GPU time.
AT_ONCE = min(len(os.sched_getaffinity(0)), 8)
# Between them: softmax, hubs, tensor cores, relations and batches of graphs.
SANITISED = (("gat", "f32"), ("hub", "f32"), ("edgeconv", "f16"), ("rgcn", "f16"), ("gine", "f32"))
CLEAN_SUMMARY = re.compile(r"SUMMARY: 0 (errors|hazards)")


class Outcome(NamedTuple):
    check: str
    result: str
    detail: str


def conclude(check: str, faults: list[str], detail: str) -> Outcome:
    """`faults` has an entry for each run, which is empty if it went well."""
    if found := [fault for fault in faults if fault]:
        return Outcome(check, FAILED, f"{len(found)} of {len(faults)}, first {found[0]}")
    return Outcome(check, PASSED, detail)


def check_results(setting: Setting, precision: str) -> Outcome:
    check = f"Results in {precision}"
    if precision == "bf16" and setting.capability < 80:
        return Outcome(check, SKIPPED, "the card is older than sm_80")

    def fault_of(case: str) -> str:
        flags = ("--trainers", setting.folder, "--device", "cuda", "--precision", precision)
        try:
            trainers.call(*setting.within(90), sys.executable, CONFORMANCE / "run", *flags, case)
        except trainers.Failure as failure:
            reports = re.findall(r"^FAIL +(.*)", failure.output, re.MULTILINE)
            return reports[0] if reports else f"{case}: {explain(failure)}"
        return ""

    with ThreadPoolExecutor(AT_ONCE) as pool:
        faults = list(pool.map(fault_of, setting.cases))
    return conclude(check, faults, f"{len(faults)} models agree with PyG in float64")


def check_layers(setting: Setting) -> Outcome:
    check, files = "Layers on a caller's stream", sorted(PACKED.glob("*.layer"))
    launcher = (*setting.within(60), "env", f"PYTHONPATH={trainers.ROOT / 'bench'}")
    try:
        trainers.call(*launcher, sys.executable, "-m", "kit.layers", PACKED, *files)
    except trainers.Failure as failure:
        return Outcome(check, FAILED, explain(failure))
    return Outcome(check, PASSED, f"{len(files)} give the CPU's outputs and gradients")


def check_with_sanitizer(setting: Setting, program: str, tool: str) -> Outcome:
    check = f"compute-sanitizer {tool}"
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    found = shutil.which(program) or shutil.which(program, path=f"{toolkit}/bin")
    runs = [run for run in SANITISED if run[0] in setting.cases]
    if not found or not runs:
        return Outcome(check, SKIPPED, "the kit lacks its models" if found else f"no {program}")

    def fault_of(case: str, precision: str) -> str:
        # A trainer checks each call of the driver itself.
        options = ("--tool", tool, "--error-exitcode", 1, "--report-api-errors", "no")
        command = (setting.trainer(case, precision), "train", "--data", setting.data(case))
        flags = ("--device", "cuda", "--epochs", 2, "--out", setting.folder / f"{tool}-{case}")
        try:
            report = trainers.call(*setting.within(60), found, *options, *command, *flags)
        except trainers.Failure as failure:
            first = re.findall(r"^=+ (?!COMPUTE-SANITIZER)(\S.*)", failure.output, re.MULTILINE)
            return f"{case}: {first[0] if first else explain(failure)}"
        return "" if CLEAN_SUMMARY.search(report) else f"{case}: no clean summary was printed"

    with ThreadPoolExecutor(AT_ONCE) as pool:
        faults = list(pool.map(fault_of, *zip(*runs)))
    return conclude(check, faults, ", ".join(f"{case} in {precision}" for case, precision in runs))


def check_nccl(setting: Setting) -> Outcome:
    check = "NCCL on one rank"
    case, trace = next(iter(setting.cases)), setting.folder / "nccl-trace.json"
    expected = setting.cases[case]["losses"]
    weights = CONFORMANCE / f"cases/{case}.weights.safetensors"
    flags = ("--device", "cuda", "--weights", weights, "--epochs", len(expected))
    launcher = (*setting.within(45), "env", "GNNC_FORCE_COLLECTIVES=1")
    # A trace shows the sums, but only a run without one replays graphs around them.
    for more in (("--trace", trace), ()):
        try:
            log = trainers.train(
                setting.trainer(case), setting.data(case), *flags, *more, launcher=launcher
            )
        except trainers.Failure as failure:
            if re.search(r"GPUs need NCCL|nccl\.h was missing", str(failure)):
                return Outcome(check, SKIPPED, "no NCCL")
            return Outcome(check, FAILED, explain(failure))
        losses = [line["loss"] for line in log]
        if not all(
            math.isclose(*pair, rel_tol=2e-3) for pair in zip(losses, expected, strict=True)
        ):
            return Outcome(check, FAILED, f"the losses of {case} are {losses}, not {expected}")
    events = json.loads(trace.read_text())["traceEvents"]
    if not any(event.get("args", {}).get("id") == "bucket1" for event in events):
        return Outcome(check, FAILED, "no gradient went through an all-reduce")
    return Outcome(check, PASSED, f"{len(expected)} steps of {case} agree with PyG")
