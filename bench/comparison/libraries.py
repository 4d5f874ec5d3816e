"""How each kind of library compiles and starts a program, with the settings that suit it best."""

import os
import re
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from . import machine, process
from .probe import MIB, Layout

# The largest program that peers run allocates a little over 64 MiB.
HEAP_SIZE = "256M"

# The peers' large reductions take scratch space from malloc; keep glibc from unmapping it each time.
KEEP_SCRATCH_SPACE = {"MALLOC_MMAP_THRESHOLD_": str(32 * MIB), "MALLOC_TRIM_THRESHOLD_": str(1024 * MIB)}

# Of the programs that are not one file.
SOURCES = {
    "overlap": ("overlap/overlap.c", "overlap/shmem.c"),
    "patches": ("patches/shmem.c",),
    "kernels": tuple(f"kernels/{name}.c" for name in ("grid", "gups", "main", "sort")),
}

# Open MPI's OpenSHMEM lacks what these measure, but its oshcc links MPI too.
MPI_SOURCES = {
    "window": ("window_mpi.c",),
    "overlap": ("overlap/overlap.c", "overlap/mpi.c"),
    "patches": ("patches/mpi.c",),
}


class SetupError(Exception):
    """A library cannot take part. The message says why."""


@dataclass(frozen=True)
class Library(ABC):
    name: str
    prefix: Path
    version: str

    @property
    def oshcc(self) -> str:
        return str(self.prefix / "bin" / "oshcc")

    def environment(self) -> dict[str, str]:
        """For the compiler and the launcher."""
        return {}

    def can_run(self, program: str) -> bool:
        return True

    def sources(self, program: str) -> tuple[str, ...]:
        return (*SOURCES.get(program, (f"{program}.c",)), "harness/job.c")

    @abstractmethod
    def options(self, layout: Layout) -> list[str]: ...

    def launcher(self, layout: Layout) -> list[str]:
        command = [str(self.prefix / "bin" / "oshrun"), "-n", str(layout.pes), *self.options(layout)]
        if layout.cores is None:
            return command
        cpus = ",".join(map(str, machine.one_cpu_per_core()[: layout.cores]))
        return ["taskset", "--cpu-list", cpus, *command]


def _exports(**variables: str) -> list[str]:
    return [word for name, value in variables.items() for word in ("-x", f"{name}={value}")]


def _is_oversubscribed(layout: Layout) -> bool:
    return layout.pes > (layout.cores or len(machine.one_cpu_per_core()))


class Isoshmem(Library):
    """Runs with its defaults, apart from what keeps traffic on loopback TCP."""

    def options(self, layout: Layout) -> list[str]:
        options = _exports(UCX_NET_DEVICES="lo", **dict(layout.settings))
        if layout.nodes > 1:
            options += ["--virtual-nodes", str(layout.nodes), *_exports(UCX_TLS="tcp,self")]
        return options if layout.bound else [*options, "--bind-to", "none"]


class OpenMpi(Library):
    def sources(self, program: str) -> tuple[str, ...]:
        return MPI_SOURCES.get(program) or super().sources(program)

    def environment(self) -> dict[str, str]:
        # conda-forge's wrapper would call a compiler of its own. All should use the same one anyway.
        compiler = os.environ.get("CC", "cc")
        return {
            "OMPI_CC": compiler,
            "OSHMEM_CC": compiler,
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "PRTE_MCA_prte_if_include": "lo",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_btl_tcp_if_include": "lo",
        }

    def options(self, layout: Layout) -> list[str]:
        version_4 = re.search(r"\b4\.\d+\.\d+", self.version) is not None
        shared_memory = "vader" if version_4 else "sm"
        oversubscribed = _is_oversubscribed(layout)
        # Its collectives go through MPI, so MPI's transport must match the layout just as UCX's does.
        parameters = {"pml": "ob1", "btl": f"self,{shared_memory if layout.nodes == 1 else 'tcp'}"}
        if layout.nodes > 1:
            parameters["coll"] = "basic,libnbc,self,tuned"  # the others may use shared memory
            parameters["osc"] = "pt2pt" if version_4 else "ucx"  # likewise
            parameters |= {"opal_common_ucx_tls": "any", "opal_common_ucx_devices": "any"}
        if version_4:
            parameters["memory"] = "^patcher"  # with its memory hooks, Debian's build crashes in finalize
        if oversubscribed:
            parameters["mpi_yield_when_idle"] = "1"
        return [
            "--allow-run-as-root",
            "--oversubscribe",
            *("--bind-to", "core" if layout.bound and not oversubscribed else "none"),
            *(word for name, value in parameters.items() for word in ("--mca", name, value)),
            *_exports(
                UCX_TLS="sm,self" if layout.nodes == 1 else "tcp,self",
                UCX_NET_DEVICES="lo",
                SMA_SYMMETRIC_SIZE=HEAP_SIZE,  # the spelling that both versions read
                **KEEP_SCRATCH_SPACE,
            ),
        ]


class Sandia(Library):
    """Sandia OpenSHMEM on libfabric, with the simple PMI, so that MPICH's Hydra starts it.

    For speed it should have hard polling and manual progress. On libfabric 1.17, a put that takes a bounce
    buffer never completes over TCP, so the stencil and the conjugate gradient time out; 2.6 works.
    """

    LAUNCHER = "mpiexec.hydra"

    def can_run(self, program: str) -> bool:
        # It comes with no MPI to stand in for our extensions, and `overhead` replaces functions of UCX.
        return program not in (*MPI_SOURCES, "overhead")

    def environment(self) -> dict[str, str]:
        return {"SHMEM_CC": os.environ.get("CC", "cc"), "OSHRUN_LAUNCHER": self.LAUNCHER}

    def options(self, layout: Layout) -> list[str]:
        variables = {
            "SHMEM_OFI_PROVIDER": "shm" if layout.nodes == 1 else "tcp;ofi_rxm",
            "FI_TCP_IFACE": "lo",
            # Poll for completions and never sleep.
            "SHMEM_OFI_TX_POLL_LIMIT": "-1",
            "SHMEM_OFI_RX_POLL_LIMIT": "-1",
            # These take fewest exchanges. Its default sum uses long atomics, which crash libfabric 1.17.
            "SHMEM_BARRIER_ALGORITHM": "dissem",
            "SHMEM_REDUCE_ALGORITHM": "recdbl",
            "SHMEM_SYMMETRIC_SIZE": HEAP_SIZE,
            **KEEP_SCRATCH_SPACE,
        }
        options = [
            *("-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"),
            *("-bind-to", "core" if layout.bound and not _is_oversubscribed(layout) else "none"),
            *(word for name, value in variables.items() for word in ("-genv", name, value)),
        ]
        if layout.nodes == 1:
            # Its cross-memory attach assumes that every PE has the same addresses.
            return [*options, "setarch", "--addr-no-randomize"]
        # PEs with the same host name would bypass the network. It compares prefixes, hence the fixed width.
        rename = f'hostname "$(printf node%04d $((PMI_RANK * {layout.nodes} / {layout.pes})))" && exec "$@"'
        return [*options, "unshare", "--uts", "sh", "-c", rename, "sh"]


def _require_tools(prefix: Path) -> None:
    for tool in ("oshcc", "oshrun"):
        if not shutil.which(prefix / "bin" / tool):
            raise SetupError(f"there is no {prefix / 'bin' / tool}")


def _sandia_version(prefix: Path) -> str | None:
    """From its pkg-config file, since its oshrun only passes --version on to the launcher."""
    for file in prefix.glob("lib*/pkgconfig/sandia-openshmem.pc"):
        if version := re.search(r"^Version: *(\S+)", file.read_text("utf-8"), re.MULTILINE):
            return f"Sandia OpenSHMEM {version[1]}"
    return None


def _launcher_version(prefix: Path) -> str:
    outcome = process.run([str(prefix / "bin" / "oshrun"), "--version"], timeout=20)
    return (outcome.stdout or outcome.stderr).partition("\n")[0].strip()


def find_ours(name: str, prefix: Path) -> Library:
    _require_tools(prefix)
    return Isoshmem(name, prefix, _launcher_version(prefix))


def find_peer(name: str, prefix: Path) -> Library:
    _require_tools(prefix)
    if (prefix / "bin" / "oshmem_info").exists():
        return OpenMpi(name, prefix, _launcher_version(prefix))
    if version := _sandia_version(prefix):
        if not shutil.which(Sandia.LAUNCHER):
            raise SetupError(f"{version} needs {Sandia.LAUNCHER}, which comes with MPICH, on the PATH")
        return Sandia(name, prefix, version)
    raise SetupError(
        f"{prefix} is neither Open MPI nor Sandia OpenSHMEM; "
        f"add its launcher's options to {Path(__file__).name}"
    )
