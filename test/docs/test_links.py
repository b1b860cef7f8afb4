"""Every link between the project's pages leads to a file, and to a heading if it names one."""

import re
import unittest

from e2e import support

PATTERNS = ("*.md", "docs/**/*.md", "bench/*.md", "examples/*.md", "editors/*.md", "test/*/*.md")


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        links = [
            (page, link)
            for pattern in PATTERNS
            for page in support.ROOT.glob(pattern)
            for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
        ]
        self.assertGreater(len(links), 100)
        for page, link in links:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            with self.subTest(page=str(page.relative_to(support.ROOT)), link=link):
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors_of(target))
