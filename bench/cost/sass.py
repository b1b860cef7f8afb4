"""Assembles PTX with NVIDIA's `ptxas`, and reads the machine code (SASS) with `nvdisasm`."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import trainers

from cost import card, ptx
from cost.flow import Flow

USAGE = re.compile(
    r"properties for (\S+)\n\s*\d+ bytes stack frame, (\d+) bytes spill stores.*\n"
    r".*Used (\d+) registers(?:.* (\d+) bytes smem)?"
)
# A label, the PTX line of what follows, or an instruction and the upper half of its encoding.
ITEM = re.compile(
    r"^(?P<label>[.$\w]+):|//## File .*line (?P<line>\d+)"
    r"|/\*\w+\*/\s+(?P<guard>@\S+ )?(?P<opcode>[\w.]+)(?P<operands>[^;]*);.*\n"
    r"\s*/\* (?P<bits>0x\w+)",
    re.MULTILINE,
)
TARGET = re.compile(r"`\((\S+)\)")
NO_SCOREBOARD = 7


class Instruction(NamedTuple):
    """The compiler decides when a warp goes on, and writes that into each instruction.

    A result of fixed latency is covered by `stall`. Any other holds one of six scoreboards until
    it arrives, and a later instruction names the scoreboards that it waits for.
    """

    opcode: str
    operands: str
    guarded: bool
    line: int
    stall: int
    # The scoreboards that it holds until it has written its result, and read its operands.
    writes: int
    reads: int
    waits: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def loads_global(self) -> bool:
        return self.name in ("LDG", "LD")

    @property
    def moves_16_bytes(self) -> bool:
        return ".128" in self.opcode


@dataclass(eq=False)
class Kernel:
    name: str
    source: ptx.Source
    blocks: list[list[Instruction]]
    flow: Flow
    registers: int
    spilt_bytes: int
    shared_bytes: int


def build_folder() -> Path:
    return Path(os.environ.get("GNNC_BUILD_DIR", trainers.ROOT / "build"))


def tool(name: str) -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    built = build_folder()
    folders = (built / "nvdisasm", os.environ["PATH"], toolkit / "bin", built / "cuda/bin")
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        raise SystemExit(f"error: the cost model needs NVIDIA's {name}; run scripts/build")
    return found


def _instruction(found: re.Match[str], line: int) -> Instruction:
    control = int(found["bits"], 16) >> 41
    return Instruction(
        found["opcode"],
        found["operands"].strip(),
        guarded=bool(found["guard"]),
        line=line,
        stall=control & 15,
        writes=control >> 5 & 7,
        reads=control >> 8 & 7,
        waits=tuple(board for board in range(6) if control >> 11 + board & 1),
    )


def _successors(blocks: list[list[Instruction]], labels: dict[str, int]) -> list[list[int]]:
    """Without the rare paths: slow divisions, and shuffles among lanes that have parted."""
    successors = []
    for number, block in enumerate(blocks):
        last = block[-1]
        if last.name == "BRX":
            successors.append([labels[each] for each in re.findall(r"\.L_x_\d+", last.operands)])
            continue
        jumps = last.name == "BRA" and ".DIV" not in last.opcode
        targets = [labels[TARGET.findall(last.operands)[0]]] if jumps else []
        conditional = last.guarded or (jumps and "," in last.operands)
        if conditional or not (jumps or last.name in ("EXIT", "RET")):
            targets.append(number + 1)
        successors.append([target for target in targets if target < len(blocks)])

    def is_slow(block: int) -> bool:
        return any(each.name == "CALL" for each in blocks[block])

    return [[each for each in targets if not is_slow(each)] or targets for targets in successors]


def _basic_blocks(text: str) -> tuple[list[list[Instruction]], Flow]:
    blocks: list[list[Instruction]] = [[]]
    labels, line = {}, 0
    for found in ITEM.finditer(text):
        if found["line"]:
            line = int(found["line"])
        elif found["label"]:
            blocks += [[]] if blocks[-1] else []
            labels[found["label"]] = len(blocks) - 1
        else:
            blocks[-1].append(_instruction(found, line))
            blocks += [[]] if blocks[-1][-1].name in ("BRA", "BRX", "EXIT", "RET") else []
    blocks = [block for block in blocks if block]
    return blocks, Flow(_successors(blocks, labels))


def assemble(module: str, wanted: Collection[str]) -> dict[str, Kernel]:
    """Those of the wanted kernels that the PTX module has."""
    sources = {name: each for name, each in ptx.parse(module).items() if name in wanted}
    if not sources:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        text, cubin = Path(folder, "module.ptx"), Path(folder, "module.cubin")
        text.write_text(module)
        flags = ("-v", "-lineinfo", f"-arch=sm_{card.SM_VERSION}", "-e", ",".join(sources))
        # It reports on standard error.
        report = trainers.call(
            "sh", "-c", '"$@" 2>&1', "sh", tool("ptxas"), *flags, text, "-o", cubin
        )
        listing = trainers.call(tool("nvdisasm"), "-c", "-gp", "-hex", cubin)
    parts = re.split(r"^\.text\.(\S+):$", listing, flags=re.MULTILINE)
    code = dict(zip(parts[1::2], parts[2::2]))
    return {
        name: Kernel(
            name,
            sources[name],
            *_basic_blocks(code[name]),
            int(registers),
            int(spilt),
            int(shared or 0),
        )
        for name, spilt, registers, shared in USAGE.findall(report)
    }
