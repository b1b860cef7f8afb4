"""The editors' grammar has the words that the frontend's own tables have."""

import json
import re

from e2e import support

GRAMMAR = json.loads((support.ROOT / "editors/gnn.tmLanguage.json").read_text())


def highlighted(*rules):
    patterns = (GRAMMAR["repository"][rule]["match"] for rule in rules)
    return {word for text in patterns for word in re.search(r"\(([\w|]+)\)", text)[1].split("|")}


def found(files, pattern):
    """The matches of a pattern in some of the frontend's files."""
    sources = support.ROOT.glob(f"frontend/{files}")
    return {word for source in sources for word in re.findall(pattern, source.read_text())}


class Grammar(support.TestCase):
    def test_every_rule_is_used(self):
        used = [pattern["include"][1:] for pattern in GRAMMAR["patterns"]]
        self.assertEqual(used, list(GRAMMAR["repository"]))

    def test_statements(self):
        for rule, needs_name in ("binding", "true"), ("statement", "false"):
            table = found("syntax/Parser.cpp", rf'\{{"(\w+)", Stmt::Form::\w+, {needs_name}\}}')
            self.assertEqual(highlighted(rule), table)

    def test_other_keywords(self):
        words = found("syntax/Parser.cpp", r'In\.(?:accept|at|expect)\("([a-z]+)"\)')
        rules = ("definition", "item", "set", "else", "in", "marker", "timeless")
        self.assertEqual(highlighted(*rules), words - {"if", "weight", "better"})

    def test_types(self):
        lists = found("syntax/Parser.cpp", r"(?:Types = |Field\.Declared,\s+)\{([^}]+)\}")
        self.assertEqual(highlighted("type"), set(re.findall(r"\w+", " ".join(lists))))

    def test_functions(self):
        lists = found("builtins/*.cpp", r"for \(const SetKind \w+ :\s+\{([^}]+)\}\)\s+Table")
        cases = re.findall(r"::(\w+)", " ".join(lists))
        names = {re.sub(r"\B([A-Z])", r"_\1", case).lower() for case in cases}
        names |= found("builtins/*.cpp", r'Table\["(\w+)"\]')
        records = r'GNNC_(?:REDUCER(?=\()|FUNCTION(?=.*Callable))\(\w+, "(\w+)"'
        names |= found("../runtime/abi/Functions.def", records)
        self.assertEqual(highlighted("function"), names)

    def test_other_built_in_names(self):
        for rule, file, entry in (
            ("metric", "Results", r"(?:Classification|Regression|Ranking)\}"),
            ("schedule", "Train", r'"\w+[ ?]'),
            ("initializer", "Parameters", r"\{InitKind"),
            ("constant", "Expressions", r"\{"),
        ):
            self.assertEqual(highlighted(rule), found(f"check/{file}.cpp", r'\{"(\w+)", ' + entry))
