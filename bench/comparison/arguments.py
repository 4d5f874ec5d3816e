"""The command line."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from . import plan
from .build import SOURCES
from .results import FLOOR

BUILD = SOURCES.parent / "build"
DESCRIPTION = """\
Builds the benchmark programs with Isoshmem and its peers, runs them in turn beside a no-library floor,
and writes results.md, samples.csv, SVG plots and runs.log, which has every command and its output.
The status is 1 if Isoshmem or the floor fails or gives a wrong result; a missed target does not change it."""

Installation = tuple[str, Path]


@dataclass(frozen=True)
class Arguments:
    ours: list[Installation]
    peers: list[Installation]
    sections: list[plan.Section]
    rounds: int
    program_options: list[str]
    timeout: int
    allow_busy: bool
    output: Path


def _installation(text: str) -> Installation:
    match = re.fullmatch(r"(\w[\w.+-]*)=(.+)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=PREFIX, such as openmpi-5=/usr/local")
    return match[1], Path(match[2]).expanduser().resolve()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    sections = [section.name for section in plan.SECTIONS]
    measurements = list(dict.fromkeys(row.probe.name for section in plan.SECTIONS for row in section.rows))
    parser = argparse.ArgumentParser(prog="bench/compare", description=DESCRIPTION)

    add = parser.add_argument_group("libraries (a PREFIX holds bin/oshcc and bin/oshrun)").add_argument
    add(
        "--prefix", type=Path, default=BUILD, help="the Isoshmem to judge (default: build/ in the repository)"
    )
    for option, text in (
        ("--ours", "another build of Isoshmem, such as an earlier release"),
        ("--peer", "another Open MPI, or a Sandia OpenSHMEM on libfabric with --enable-pmi-simple"),
    ):
        add(option, type=_installation, action="append", default=[], metavar="NAME=PREFIX", help=text)
    add("--no-system-peer", action="store_true", help="leave out the Open MPI in /usr")

    add = parser.add_argument_group("what to run (default: everything)").add_argument
    for option, choices in (("--section", sections), ("--only", measurements)):
        text = f"any of: {', '.join(choices)}"
        add(option, choices=choices, nargs="+", action="extend", default=[], metavar="NAME", help=text)

    add = parser.add_argument_group("how to run it").add_argument
    add("--rounds", type=_positive, metavar="N", help="turns that each library takes (default: 5)")
    add("--time", type=_positive, default=30, metavar="MS", help="of each measurement (default: 30)")
    add("--quick", action="store_true", help="one short round that only checks results; implies --allow-busy")
    add("--timeout", type=_positive, default=60, metavar="S", help="for each job (default: 60)")
    add("--allow-busy", action="store_true", help="measure on a busy machine, and say so in the report")
    add("--output", type=Path, metavar="FOLDER", help="default: build/comparison in the repository")
    return parser


def parse() -> Arguments:
    parser = _parser()
    given = parser.parse_args()
    ours = [("isoshmem", given.prefix.resolve()), *given.ours]
    peers = given.peer if given.no_system_peer else [("openmpi", Path("/usr")), *given.peer]
    names = [FLOOR, *(name for name, _ in ours + peers)]
    if len(set(names)) < len(names):
        parser.error(f"each library needs a name of its own, but they are: {', '.join(names)}")
    sections = plan.select(given.section, given.only)
    if not sections:
        parser.error("those sections have none of those measurements")
    return Arguments(
        ours=ours,
        peers=peers,
        sections=sections,
        rounds=given.rounds or (1 if given.quick else 5),
        program_options=["--quick"] if given.quick else ["--time", str(given.time)],
        timeout=given.timeout,
        allow_busy=given.allow_busy or given.quick,
        output=(given.output or BUILD / "comparison").resolve(),
    )
