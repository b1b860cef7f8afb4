"""An installed tree works after it is moved, and uses nothing of the build's."""

import json
import re
import unittest

from e2e import support
from e2e.test_deployment import SYSTEM_LIBRARIES
from python import manual

CACHE = support.BUILD / "CMakeCache.txt"


@unittest.skipUnless(
    CACHE.exists() and "GNNC_BUNDLE_LIBRARIES:BOOL=ON" in CACHE.read_text(),
    "this needs a build that bundles its libraries",
)
class Install(support.TestCase):
    def test_a_moved_tree(self):
        support.call("cmake", "--install", support.BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "second place")

        for name in ("gnnc", "gnnc-import", "gnnc-runtime"):
            libraries = support.call("ldd", prefix / "lib/gnnc/bin" / name).stdout.splitlines()
            foreign = [line for line in libraries if not re.search(SYSTEM_LIBRARIES, line)]
            self.assertEqual([line for line in foreign if f"=> {prefix}/" not in line], [])
        self.assertEqual([*prefix.glob("lib/gnnc/bin/*test*"), *prefix.rglob("fuzz*")], [])

        ((_, commands),) = manual.blocks("install.md", "A first run")
        there = {
            "cwd": prefix / "share/doc/gnnc/examples",
            "env": {"PATH": f"{prefix}/bin:/usr/bin"},
        }
        report = json.loads(support.call("bash", "-ec", commands, **there).stdout)
        self.assertGreater(report["test_accuracy"], 0.85)
        self.assertIn("nodes person", support.call("gnnc", "init", "data", **there).stdout)
