"""What the machine is, and whether it is quiet enough to measure on."""

import os
import platform
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ISOLATED = "ISOSHMEM_COMPARE_ISOLATED"


def one_cpu_per_core() -> list[int]:
    """Among those that this process may use."""
    cores: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(cores.values())


def is_isolated() -> bool:
    """Whether `isolate` has given this process a network namespace of its own."""
    return bool(os.environ.get(ISOLATED))


def isolate() -> None:
    """Starts this program again in a network namespace that has only loopback, where that is allowed.

    No traffic can then leave the machine, and Open MPI 5 accepts loopback only if it is the one interface.
    """
    if is_isolated() or not shutil.which("unshare"):
        return
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    enter = ["unshare", "--net", *user, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*enter, "true"], capture_output=True).returncode == 0:
        os.execvpe(enter[0], [*enter, sys.executable, *sys.argv], {**os.environ, ISOLATED: "1"})


def describe() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(one_cpu_per_core())} cores, Linux {platform.release()}"


def _busy_seconds() -> float:
    ours = {f"cpu{cpu}" for cpu in os.sched_getaffinity(0)}
    ticks = 0
    for line in Path("/proc/stat").read_text().splitlines():
        name, *fields = line.split()
        if name in ours:
            user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, fields[:8])
            ticks += user + nice + system + irq + softirq + steal
    return ticks / os.sysconf("SC_CLK_TCK")


def busy_cores(seconds: float = 0.5) -> float:
    """How many cores' worth of work others do while this process sleeps."""
    before = _busy_seconds()
    time.sleep(seconds)
    return (_busy_seconds() - before) / seconds
