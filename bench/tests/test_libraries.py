"""How a peer is recognised and started, on a prefix that has only the files that tell."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

from comparison import libraries
from comparison.libraries import Library, Sandia, SetupError
from comparison.probe import Layout


class FindPeer(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.prefix = Path(folder.name)
        self.add("bin/oshcc")
        self.add("bin/oshrun")

    def add(self, name: str, text: str = "") -> None:
        file = self.prefix / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)

    def find(self) -> Library:
        with mock.patch.dict("os.environ", PATH=str(self.prefix / "bin")):
            return libraries.find_peer("peer", self.prefix)

    def test_an_unknown_library_is_refused(self) -> None:
        self.assertRaisesRegex(SetupError, "neither Open MPI nor Sandia", self.find)

    def test_sandia_needs_its_launcher(self) -> None:
        self.add("lib/pkgconfig/sandia-openshmem.pc", "Name: any\nVersion: 1.2.3\n")
        self.assertRaisesRegex(SetupError, Sandia.LAUNCHER, self.find)
        self.add(f"bin/{Sandia.LAUNCHER}")
        self.assertEqual(self.find(), Sandia("peer", self.prefix, "Sandia OpenSHMEM 1.2.3"))

    def test_sandia_gets_tcp_and_host_names_only_between_nodes(self) -> None:
        sandia = Sandia("peer", self.prefix, "")
        for word in ("tcp;ofi_rxm", "--uts"):
            self.assertIn(word, sandia.launcher(Layout(nodes=2)))
            self.assertNotIn(word, sandia.launcher(Layout()))
