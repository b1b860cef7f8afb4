"""Reads what the frontend makes of a source file: its ops and its declarations."""

import json
import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from e2e import support

TOKEN = re.compile(
    r'"(?:\\.|[^"\\])*"|(?:\d+x)+b?[fi]\d+|0x[0-9A-F]+|-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?'
    r"|->|%\w+(?:[#:]\d+)?|[#!]?[\w.$]+|\S"
)
# Words of the ops' syntax that only separate their arguments.
FILLERS = {",", "=", "by", "to", "axis", "from", "rate", "stream", "in", "number"}


class Type(NamedTuple):
    """`set` is None for a shared value. Sets and maps are tuples: (kind, parts...)."""

    set: tuple | None
    shape: tuple


@dataclass
class Op:
    name: str
    result: str | None
    operands: list = field(default_factory=list)
    # What is written between the name and the colon, other than operands, in order.
    arguments: list = field(default_factory=list)
    attributes: dict = field(default_factory=dict)
    type: Type | None = None
    # The results after the first, which only some ops of passes have.
    others: list = field(default_factory=list)


@dataclass
class Program:
    ops: list
    # The plan's `Declared`: tables, parameters and standardizations.
    declared: dict
    # The node and graph sets of which only the training graphs count in a step's statistics.
    counted: frozenset = frozenset()


class Line:
    def __init__(self, text, aliases):
        self.tokens = TOKEN.findall(text)[::-1]
        self.aliases = aliases

    def peek(self):
        return self.tokens[-1] if self.tokens else None

    def take(self, expected=None):
        token = self.tokens.pop()
        if expected not in (None, token):
            raise ValueError(f"expected {expected}, not {token}")
        return token

    def items(self, end):
        items = []
        while self.peek() != end:
            if self.peek() == ",":
                self.take()
            items.append(self.item())
        self.take(end)
        return items

    def item(self):
        token = self.take()
        if token in ("#gnn.set", "#gnn.map"):
            self.take("<")
            return tuple(self.items(">"))
        if token == "!gnn.rows":
            self.take("<")
            *rows, shape = self.items(">")
            return Type(rows[0] if rows else None, shape)
        if token == "[":
            return self.items("]")
        return self.aliases[token] if token[0] in "#!" else _atom(token)

    def attributes(self):
        attributes = {}
        while (name := self.take()) != "}":
            if name == ":":
                self.take()
            elif self.peek() == "=":
                self.take()
                attributes[name] = self.item()
            elif name != ",":
                attributes[name] = True
        return attributes

    def results(self):
        """`%a:2` stands for `%a#0` and `%a#1`."""
        names = []
        while self.peek().startswith("%"):
            name, _, count = self.take().partition(":")
            names += [f"{name}#{i}" for i in range(int(count))] if count else [name]
            self.take()
        return names

    def op(self):
        result, *others = self.results() or [None]
        op = Op(self.take().removeprefix("gnn."), result, others=others)
        while (token := self.peek()) not in (":", None):
            if token == "(" and op.name == "build":
                while (token := self.take()) != ")":
                    op.operands += [token] * token.startswith("%")
            elif token in FILLERS or (token in ("[", "]") and op.name == "softmax_sum"):
                self.take()
            elif token.startswith("%"):
                op.operands.append(self.take())
            elif token == "{":
                self.take()
                op.attributes = self.attributes()
            else:
                op.arguments.append(self.item())
        if result:
            # The result's type follows the arrow, or the colon if there are no operands.
            del self.tokens[self.tokens.index("->" if op.operands else ":") :]
            if self.peek() == "(":
                self.take()
            op.type = self.item()
        return op


def _atom(token):
    if token.startswith('"'):
        return token[1:-1]
    if re.fullmatch(r"(\d+x)+b?[fi]\d+", token):
        return tuple(map(int, token.split("x")[:-1]))
    if token.startswith("0x"):
        return struct.unpack(">d", bytes.fromhex(token[2:]))[0]
    if re.fullmatch(r"-?\d+", token):
        return int(token)
    return float(token) if re.match(r"-?\d", token) else token


def lines_of(text):
    """The lines of a module that are not the names of sets, maps and types."""
    aliases = {}
    for source in text.splitlines():
        line = Line(source, aliases)
        if re.match(r"[#!](?!loc)", source):
            name = line.take()
            line.take("=")
            aliases[name] = line.item()
        else:
            yield source.strip(), line


def parse_ops(text):
    return [line.op() for source, line in lines_of(text) if re.match(r"%|gnn\.(?!model)", source)]


def load_program(path):
    ops, schema = (support.gnnc("compile", path, "--emit", s).stdout for s in ("gnn", "schema"))
    counted = frozenset(re.findall(r'(\w+) = "\(counted\)"', ops))
    return Program(parse_ops(ops), json.loads(schema)["Declared"], counted)
