"""The manual has every setting, option and extension of the product, and none that the product lacks."""

import re
import unittest

from manual import ROOT, page, pages, run

SETTING = r"\b(?:SHMEM|SMA)_[A-Z0-9_]*[A-Z0-9]\b(?!\*)"
EXTENSION = r"\b(?:shmemx|SHMEMX)_\w*[^\W_]\b(?![*#])"
OPTION = r"(?<![\w-])--?[a-zA-Z][\w-]*"


def text_of(*patterns: str) -> str:
    return "\n".join(path.read_text("utf-8") for pattern in patterns for path in ROOT.glob(pattern))


def options_in(spans: list[str]) -> set[str]:
    return {option for span in spans for option in re.findall(OPTION, span)}


def complaint_about(option: str) -> str:
    # With no program, nothing can start.
    return run("oshrun", option).stderr


class Settings(unittest.TestCase):
    def test_each_has_one_row(self) -> None:
        headlines = re.findall(r"^SHMEM_\w+ = .*", run("oshinfo").stdout, re.MULTILINE)
        self.assertTrue(headlines)
        rows = page("settings.md").first_cells()
        self.assertCountEqual(re.findall(SETTING, " ".join(rows)), re.findall(SETTING, " ".join(headlines)))


class Extensions(unittest.TestCase):
    def test_all_are_listed(self) -> None:
        declared = set(re.findall(EXTENSION, text_of("include/**/*.h")))
        self.assertIn("shmemx_window_create", declared)
        listed = set(re.findall(EXTENSION, page("extensions.md").text))
        # The page gives the rule for these, and the API reference has each.
        generic = set(
            re.findall(rf"#define ({EXTENSION})", text_of("include/shmem/extensions/generic_extensions.h"))
        )
        self.assertEqual(listed - generic, declared - generic)

    def test_so_are_the_macros_that_a_program_may_define(self) -> None:
        asked = re.findall(r"(?:def |defined\()(SHMEM_\w+)", text_of("include/**/*.h"))
        self.assertEqual(set(page("extensions.md").first_cells("Macros")), set(asked))


class Options(unittest.TestCase):
    def test_the_table_matches_the_help(self) -> None:
        offered = re.findall(r"^ +(-\S+(?: +--\S+)?)", run("oshrun", "--help").stdout, re.MULTILINE)
        self.assertIn("--bind-to", options_in(offered))
        self.assertEqual(options_in(page("running.md").first_cells("Options")), options_in(offered))

    def test_a_bad_option_gives_the_status_in_the_man_pages(self) -> None:
        for tool in ("oshrun", "oshinfo"):
            self.assertEqual(run(tool, "--no-such-option").returncode, 2)

    def test_other_launchers_options_fare_as_listed(self) -> None:
        switching = page("switching.md")
        accepted = options_in(switching.first_cells("Accepted options"))
        refused = options_in(switching.first_cells("Refused options"))
        for option in accepted:
            self.assertNotRegex(complaint_about(option), "is not an option|is not supported")
        for option in refused - accepted:
            self.assertIn("is not supported", complaint_about(option))

        rows = re.findall(r'^    \{"([a-z -]+)",', text_of("tools/oshrun/cli/foreign.cpp"), re.MULTILINE)
        self.assertTrue(rows)
        self.assertEqual(
            set(" ".join(rows).split()) - {name.lstrip("-") for name in accepted | refused}, set()
        )

    def test_commands_use_options_that_exist(self) -> None:
        # Up to the program, which is the first word that is neither an option nor follows one.
        commands = re.findall(
            r"\boshrun((?: +-[^\s`]+(?: +[^\s`-][^\s`]*)?)+)", text_of("README.md", "docs/*.md")
        )
        self.assertTrue(commands)
        for option in options_in(commands):
            self.assertNotRegex(complaint_about(option), "is not an option|is not supported")


class Mentions(unittest.TestCase):
    def test_no_page_names_what_does_not_exist(self) -> None:
        product = text_of("include/**/*.h", "src/base/settings.cpp", "tools/oshcc/*")
        known = set(re.findall(f"{SETTING}|{EXTENSION}", product))
        # The first column of that page's tables has the names of other libraries.
        foreign = set(re.findall(r"\w+", " ".join(page("switching.md").first_cells())))
        for each in pages():
            with self.subTest(each.name):
                allowed = known | foreign if each.path.name == "switching.md" else known
                self.assertEqual(set(re.findall(f"{SETTING}|{EXTENSION}", each.text)) - allowed, set())
