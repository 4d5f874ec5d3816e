"""Every link within the repository leads to a file, and to a heading if it names one."""

import re
import unittest

from manual import ROOT, Page, pages


def links_of(page: Page) -> list[str]:
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", page.prose))
    return [target for target in targets if "://" not in target]


def anchors_of(page: Page) -> set[str]:
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)$", page.prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_links_resolve(self) -> None:
        for page in pages():
            for link in links_of(page):
                with self.subTest(f"{page.name}: {link}"):
                    file, _, anchor = link.partition("#")
                    target = (page.path.parent / file).resolve() if file else page.path
                    self.assertTrue(target.exists(), "there is no such file")
                    if anchor:
                        self.assertIn(anchor, anchors_of(Page(target)))

    def test_the_readme_leads_to_every_page(self) -> None:
        others = {page.name for page in pages()} - {"README.md"}
        self.assertEqual(others - set(links_of(Page(ROOT / "README.md"))), set())
