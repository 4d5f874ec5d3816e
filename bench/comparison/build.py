"""Compiles the benchmark programs, with the same flags for everyone."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import process
from .libraries import Library, SetupError
from .probe import Layout

SOURCES = Path(__file__).resolve().parent.parent
FLAGS = ("-std=gnu11", "-O2", "-g", "-falign-loops=64", "-D_GNU_SOURCE", "-pthread", "-rdynamic")
HARNESS = tuple(f"harness/{name}.c" for name in ("cores", "duo", "measure", "options", "workload"))
TIMEOUT_SECONDS = 120


def _compile(compiler: str, environment: Mapping[str, str], programs: Mapping[Path, tuple[str, ...]]) -> None:
    def compile_one(binary: Path) -> None:
        binary.parent.mkdir(parents=True, exist_ok=True)
        sources = [str(SOURCES / source) for source in programs[binary] + HARNESS]
        outcome = process.run([compiler, *FLAGS, *sources, "-o", str(binary)], TIMEOUT_SECONDS, environment)
        if outcome.status != 0:
            raise SetupError(f"{compiler} {outcome.ending} on {binary.name}:\n{outcome.stderr}")

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_one, programs))


def build_programs(library: Library, programs: Iterable[str], folder: Path) -> None:
    sources = {folder / program: library.sources(program) for program in programs}
    _compile(library.oshcc, library.environment(), sources)


def build_floors(folder: Path) -> None:
    sources = {folder / floor: (f"floor/{floor}.c", "floor/pair.c") for floor in ("memory", "sockets")}
    _compile(os.environ.get("CC", "cc"), {}, sources)


def loaded_ucx_version(library: Library, footprint: Path) -> str | None:
    """Asks the UCX that a two-node job really loads, which a launcher or a plug-in can change."""
    command = [*library.launcher(Layout(nodes=2)), "env", "LD_DEBUG=libs", str(footprint), "idle_memory"]
    trace = process.run(command, 20, library.environment()).stderr
    loaded = re.search(r"calling init: (\S*/libucp\.so\S*)", trace)
    if not loaded:
        return None
    # In a process of its own, since loading UCX installs signal handlers and memory hooks.
    ask = (
        "import ctypes, sys; "
        "version = ctypes.CDLL(sys.argv[1]).ucp_get_version_string; "
        "version.restype = ctypes.c_char_p; "
        "print(version().decode())"
    )
    return process.run([sys.executable, "-c", ask, loaded[1]], 20).stdout.strip() or None
