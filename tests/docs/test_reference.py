"""The API reference builds with no undocumented name, and has every routine that the library exports."""

import os
import re
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["TEST_BIN"]).parent


class Reference(unittest.TestCase):
    def test_has_every_exported_routine(self) -> None:
        for command in os.environ["TEST_REFERENCE"].split("|"):
            result = subprocess.run(command.split(","), capture_output=True, text=True, check=False)
            self.assertEqual(result.returncode, 0, result.stderr)
        documented = set()
        for header in (BUILD / "docs/reference/c").iterdir():
            for comment, name in re.findall(
                r"/\*\*(.*?)\*/\n[^(\n]*?(\w+) ?\(", header.read_text("utf-8"), re.DOTALL
            ):
                types = re.search(r"TYPENAME is one of (.*)\.", comment)
                documented |= {
                    name.replace("TYPENAME", each) for each in (types[1].split(", ") if types else [""])
                }
        symbols = subprocess.check_output(
            ["nm", "-D", "--defined-only", next(BUILD.glob("lib*/libshmem.so"))], text=True
        )
        exported = set(re.findall(r" [TW] (shmemx?_\w+)", symbols))
        self.assertIn("shmem_long_put", exported)
        self.assertEqual(exported - documented, set())
