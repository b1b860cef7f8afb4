"""The folders of the C++ form layers, as their #include lines show. It needs no build."""

import graphlib
import itertools
import re
import tempfile
import unittest
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[2]
SUFFIXES = {".c", ".cpp", ".cu", ".h", ".in", ".td"}

# Each of these folders may include only itself and those beside it. A name covers the subfolders
# too, and a subfolder with a rule of its own must obey both.
MAY_INCLUDE = {
    "dialect": ["runtime/abi"],
    "frontend": ["dialect", "runtime/abi"],
    "passes": ["dialect", "runtime/abi"],
    "codegen": ["dialect", "passes", "runtime/abi", "runtime/support"],
    "importer": ["runtime/abi", "runtime/data", "runtime/support"],
    "runtime": [],
    "runtime/abi": [],
    "runtime/support": ["runtime/abi"],
    "runtime/data": ["runtime/abi", "runtime/support"],
    "runtime/data/formats": ["runtime/support"],
    "runtime/device": ["runtime/abi", "runtime/support"],
    "runtime/engine": ["runtime/abi", "runtime/device"],
    "runtime/layer": [f"runtime/{each}" for each in ("abi", "support", "device", "engine")],
    "runtime/feed": [f"runtime/{each}" for each in ("abi", "support", "data", "device", "engine")],
}


def read_includes(root):
    """For each pair of folders, a line by which the first includes a file of the second."""
    tops = {top.name for top in root.iterdir() if top.is_dir()}
    tops = {top for top in tops if not top.startswith((".", "build"))}
    found = {}
    for file in sorted(file for top in tops for file in (root / top).rglob("*")):
        if file.suffix not in SUFFIXES:
            continue
        own = file.relative_to(root)
        for name in re.findall(r'^\s*#?\s*include\s*["<](.+)[">]', file.read_text(), re.MULTILINE):
            if (file.parent / name).is_file():
                other = (file.parent / name).resolve().relative_to(root.resolve())
            else:
                other = PurePosixPath(name)
            if other.parts[0] in tops and other.parent != own.parent:
                found.setdefault((str(own.parent), str(other.parent)), f"{own} includes {name}")
    return found


def find_circle(includes):
    """The lines that make one circle between folders, or none."""
    order = graphlib.TopologicalSorter()
    for user, used in includes:
        order.add(used, user)
    try:
        order.prepare()
    except graphlib.CycleError as error:
        folders = error.args[1]
        return [includes[pair] for pair in itertools.pairwise(folders)]
    return []


def find_forbidden(includes, rules):
    """The lines that break a rule."""
    return [
        f"{line}, which {folder} may not"
        for (user, used), line in includes.items()
        for folder, allowed in rules.items()
        if Path(user).is_relative_to(folder)
        and not any(Path(used).is_relative_to(each) for each in (folder, *allowed))
    ]


class Project(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.includes = read_includes(ROOT)

    def test_no_folders_include_each_other_in_a_circle(self):
        self.assertIn(("codegen/kernel", "codegen/target"), self.includes)
        self.assertEqual(find_circle(self.includes), [])

    def test_folders_include_only_what_they_may(self):
        self.assertEqual(find_forbidden(self.includes, MAY_INCLUDE), [])

    def test_the_rules_name_folders_that_exist(self):
        named = set(MAY_INCLUDE).union(*MAY_INCLUDE.values())
        self.assertEqual([name for name in named if not (ROOT / name).is_dir()], [])


class Checks(unittest.TestCase):
    def includes(self, files):
        with tempfile.TemporaryDirectory() as folder:
            for name, included in files.items():
                (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
                (Path(folder) / name).write_text(f'#include "{included}"\n')
            return read_includes(Path(folder))

    def test_a_circle_through_a_parent_is_found(self):
        files = {"a/A.h": "a/b/B.h", "a/b/B.h": "c/C.h", "c/C.h": "c/D.h"}
        self.assertEqual(find_circle(self.includes(files)), [])
        for path in "a/A.h", "../a/A.h":
            self.assertCountEqual(
                find_circle(self.includes(files | {"c/C.cpp": path})),
                ["a/A.h includes a/b/B.h", "a/b/B.h includes c/C.h", f"c/C.cpp includes {path}"],
            )

    def test_a_rule_covers_subfolders(self):
        includes = self.includes({"a/b/B.h": "c/d/D.h", "a/A.h": "a/b/B.h", "c/d/D.h": "stdio.h"})
        self.assertEqual(find_forbidden(includes, {"a": ["c"]}), [])
        self.assertEqual(
            find_forbidden(includes, {"a": ["c/e"]}), ["a/b/B.h includes c/d/D.h, which a may not"]
        )
