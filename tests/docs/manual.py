"""Reads the manual, and runs the tools that it describes."""

import os
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("TEST_BIN", ROOT / "build/bin"))

FENCE = re.compile(r"^ *```(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMENTS_AT_END = re.compile(r"(?:<!--(?:(?!-->).)*-->\s*)*\Z", re.DOTALL)
NOTE = re.compile(r"<!--\s*([a-z ]+):\s*(.*?)\s*-->", re.DOTALL)


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    code: str
    notes: dict[str, str]  # from the comments just before it, such as <!-- given: int pe; -->
    output: str | None  # the text block just after it


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self.text = path.read_text("utf-8")
        self.prose = FENCE.sub("", self.text)

    def blocks(self) -> list[Block]:
        blocks = []
        for fence in FENCE.finditer(self.text):
            before, after = self.text[: fence.start()], self.text[fence.end() :]
            comments = COMMENTS_AT_END.search(before)
            following = FENCE.match(after.lstrip("\n"))
            blocks.append(
                Block(
                    line=before.count("\n") + 2,
                    language=fence[1],
                    code=textwrap.dedent(fence[2]),
                    notes=dict(NOTE.findall(comments[0] if comments else "")),
                    output=following[2] if following and following[1] == "text" else None,
                )
            )
        return blocks

    def first_cells(self, heading: str | None = None) -> list[str]:
        """The code spans in the first column of the tables on the page, or directly under one heading."""
        text = self.prose.split(f"# {heading}\n")[1].split("\n#")[0] if heading else self.prose
        cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
        return [span for cell in cells for span in re.findall(r"`([^`]+)`", cell)]


def page(name: str) -> Page:
    return Page(ROOT / "docs" / name)


def pages() -> list[Page]:
    return [Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]


def run(tool: str, *words: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {name: value for name, value in os.environ.items() if name != "SLURM_JOB_ID"}
    return subprocess.run(
        [TOOLS / tool, *words],
        env=environment | {"UCX_NET_DEVICES": "lo"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
