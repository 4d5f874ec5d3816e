"""Runs a command under a time limit and leaves nothing of it running."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

GRACE_SECONDS = 3


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None after a timeout
    stdout: str
    stderr: str
    seconds: float

    @property
    def ending(self) -> str:
        if self.status is None:
            return "timed out"
        return f"died of signal {-self.status}" if self.status < 0 else f"exited with status {self.status}"


def _stop(process: subprocess.Popen[bytes]) -> None:
    """SIGTERM comes first, because a launcher may keep its PEs in process groups of their own."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)


def run(command: Sequence[str], timeout: float, environment: Mapping[str, str] | None = None) -> Outcome:
    # Files, unlike pipes, keep what was printed before a timeout and wake nobody during a measurement.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            env={**os.environ, **(environment or {})},
            start_new_session=True,
        )
        # Popen.wait with a timeout polls every 50 ms, which is too coarse to time a job's start and exit.
        waiter = threading.Thread(target=process.wait, daemon=True)
        waiter.start()
        try:
            waiter.join(timeout)
            seconds = time.perf_counter() - start
        finally:
            status = process.returncode
            if status is None:
                _stop(process)
        out.seek(0)
        err.seek(0)
        return Outcome(status, out.read(), err.read(), seconds)
