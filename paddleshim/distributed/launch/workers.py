"""The processes that a launcher starts, and their logs.

They are plain subprocesses, since torch's elastic agent needs libuv, which its Windows builds lack.
"""

from __future__ import annotations

import collections
import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from paddleshim.distributed.processes import GRACE

#: How many lines of a failed process's log are shown.
_TAIL = 30


class Worker:
    """One process of a job. Both of its streams go to `log`."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self.rank, self.log, self._echoed = environment["RANK"], log, 0
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                command,
                env=environment,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=sys.platform != "win32",
            )

    def echo(self) -> None:
        """Copy what is new in the log to standard output, as bytes, which any console takes."""
        with contextlib.suppress(FileNotFoundError), self.log.open("rb") as file:
            file.seek(self._echoed)
            sys.stdout.buffer.write(file.read())
            sys.stdout.buffer.flush()
            self._echoed = file.tell()

    def tail(self) -> str:
        """The last lines of the log, if it is still there."""
        if not self.log.exists():
            return ""
        with self.log.open(encoding="utf-8", errors="replace") as file:
            return "".join(collections.deque(file, _TAIL))

    def fate(self) -> str:
        """How it ended."""
        code = self.process.returncode
        if code < 0:
            return f"was killed by {signal.Signals(-code).name}"
        return f"ended with code {code}"


def stop(workers: Sequence[Worker], interrupted: bool) -> None:
    """Ask the processes to end, and after `GRACE` kill what is left of them and their children.

    Windows has no way to ask but Ctrl+C, which its console has already sent them if `interrupted`.
    """
    if sys.platform == "win32":
        _wait(workers, GRACE if interrupted else 0)
        for worker in workers:
            worker.process.terminate()
    else:
        for number in (signal.SIGINT if interrupted else signal.SIGTERM, signal.SIGKILL):
            for worker in workers:  # each leads a session, which may hold its children still
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(worker.process.pid, number)
            _wait(workers, GRACE)


def _wait(workers: Sequence[Worker], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for worker in workers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.process.wait(max(deadline - time.monotonic(), 0))
