"""What each line of a PTX kernel does, and where its address comes from."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

ENTRY = re.compile(r"\.entry\s+([\w$]+)")
STATEMENT = re.compile(r"[\s{]*(?:@!?%?\w+\s+)?([a-z][\w.:]*)\s+([^;]*);")
FIRST_OPERAND = re.compile(r"(\{[^}]*\}|[^,]*),?(.*)")
REGISTER = re.compile(r"%[\w.]+")
ADDRESS = re.compile(r"\[([^\]+]*)\+?(\d*)")


class Statement(NamedTuple):
    opcode: str
    results: list[str]
    sources: list[str]
    # The register or symbol between its brackets, or "", and any positive offset from it.
    address: str
    offset: int

    def reads_global(self) -> bool:
        """The runtime's kernels use generic addresses, with no state space."""
        local = any(space in self.opcode for space in (".shared", ".param", ".local", ".const"))
        return self.opcode.startswith(("ld.", "wmma.load")) and not local

    def writes_global(self) -> bool:
        local = any(space in self.opcode for space in (".shared", ".param", ".local"))
        return self.opcode.startswith(("st.", "wmma.store")) and not local


def _statement(opcode: str, operands: str) -> Statement:
    found = ADDRESS.search(operands)
    place = (found[1].strip(), int(found[2] or 0)) if found else ("", 0)
    first, rest = FIRST_OPERAND.findall(operands)[0]
    if "[" in first or opcode.startswith("bar"):
        return Statement(opcode, [], REGISTER.findall(operands), *place)
    return Statement(opcode, REGISTER.findall(first), REGISTER.findall(rest), *place)


def _spread(statements: Iterable[Statement], seeds: set[str]) -> set[str]:
    """The registers whose values can depend on the seeds."""
    users: dict[str, list[str]] = {}
    for statement in statements:
        for source in statement.sources:
            users.setdefault(source, []).extend(statement.results)
    reached, pending = set(seeds), list(seeds)
    while pending:
        added = set(users.get(pending.pop(), ())) - reached
        reached |= added
        pending += added
    return reached


class Source:
    """One kernel's statements, by their lines in the module."""

    def __init__(self, statements: dict[int, Statement]) -> None:
        self.statements = statements

    def own_accesses(self, left_out: Collection[int] = ()) -> list[int]:
        """The lines at which a task reads data of its own, or, if it reads none, writes them.

        Such an address depends on the block's number. A row count's or a weight's does not, and a
        counter of the blocks that have finished is no data.
        """
        own = _spread(self.statements.values(), {"%ctaid.x", "%ctaid.y", "%ctaid.z"})
        own -= {each.address for each in self.statements.values() if each.opcode.startswith("atom")}
        lines = {
            line: each
            for line, each in self.statements.items()
            if each.address in own and line not in left_out
        }
        reads = [line for line, each in lines.items() if each.reads_global()]
        return reads or [line for line, each in lines.items() if each.writes_global()]

    def _addresses_of(self, buffers: Collection[int], tabled: bool) -> set[str]:
        """The registers that they are loaded into."""
        statements = self.statements.values()
        if tabled:
            table = self._addresses_of([0], tabled=False)
            loads = (e for e in statements if e.address in table and e.offset // 8 in buffers)
        else:
            names = tuple(f"_param_{number}" for number in buffers)
            loads = (each for each in statements if each.address.endswith(names))
        return {result for each in loads for result in each.results}

    def accesses_of(self, buffers: Collection[int], tabled: bool = False) -> set[int]:
        """The lines that load or store in those buffers, which are given as in a `Signature`."""
        # A loaded index or a comparison moves a pointer, but is not one.
        arithmetic = (
            each for each in self.statements.values() if not each.opcode.startswith(("ld.", "setp"))
        )
        pointers = _spread(arithmetic, self._addresses_of(buffers, tabled))
        return {line for line, each in self.statements.items() if each.address in pointers}


def parse(text: str) -> dict[str, Source]:
    """The kernels of a module, which has one statement on a line."""
    kernels: dict[str, Source] = {}
    statements: dict[int, Statement] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if entry := ENTRY.search(line):
            statements = {}
            kernels[entry[1]] = Source(statements)
        elif found := STATEMENT.match(line):
            statements[number] = _statement(*found.groups())
    return kernels
