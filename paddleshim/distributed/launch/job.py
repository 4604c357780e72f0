"""One machine's share of a job: meeting the other launchers, and watching until the job ends."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import os
import signal
import socket
import sys
import time
from pathlib import Path

import torch.distributed as dist

from paddleshim._job import meeting as _meeting
from paddleshim._job.environment import _endpoints, _variables
from paddleshim.distributed.launch.workers import Worker, stop
from paddleshim.distributed.processes import GRACE

#: How long a launcher waits for those of the other machines to start.
_ARRIVAL = datetime.timedelta(seconds=900)
_POLL_SECONDS = 0.1
#: The requests to end that this system has. Windows has no SIGHUP, and SIGBREAK is its own.
_REQUESTS = [
    number
    for number in signal.Signals
    if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
]


class _Machine:
    """This launcher's place among those of a job, and the store that they share."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        address: tuple[str, int] = options.master or ("", 0)
        self.host, self.port = address
        if options.nnodes == 1:
            self.host = _meeting.LOOPBACK
        self.index, self.store = self._meet()

    def _meet(self) -> tuple[int, dist.Store]:
        """Unless `--rank` says which, the launcher that can listen at the address is the first."""
        rank = self.options.rank
        if rank <= 0:
            try:
                self._server = _meeting.serve(self.host, self.port, _ARRIVAL)
            except OSError as error:
                if rank == 0 or self.options.nnodes == 1:
                    sys.exit(f"paddleshim: cannot listen at {self.host}:{self.port}: {error}")
            else:
                self.port = self._server.port
                return 0, dist.PrefixStore(self.options.job_id, self._server)
        client = _meeting.connect(self.host, self.port, _ARRIVAL)
        store = dist.PrefixStore(self.options.job_id, client)
        return rank if rank > 0 else store.add("arrived", 1), store

    def _endpoints(self) -> list[list[str]]:
        """Those of each machine, once all have come."""
        options, alone = self.options, _meeting.is_loopback(self.host)
        host = options.host or (self.host if alone or not self.index else socket.gethostname())
        first = options.start_port + (self.index * options.nproc_per_node if alone else 0)
        own = _endpoints(host, options.nproc_per_node, first)
        self.store.set(f"endpoints/{self.index}", ",".join(own))
        lists = (self.store.get(f"endpoints/{index}") for index in range(options.nnodes))
        return [each.decode().split(",") for each in lists]

    def environments(self) -> list[dict[str, str]]:
        """What each process here is told: Paddle's variables, and those that torchrun sets."""
        options, machines = self.options, self._endpoints()
        count, first = options.nproc_per_node, sum(map(len, machines[: self.index]))
        endpoints = [endpoint for machine in machines for endpoint in machine]
        defaults = {"PYTHONIOENCODING": "utf-8", "TORCH_NCCL_ASYNC_ERROR_HANDLING": "1"}
        if count > 1:
            defaults["OMP_NUM_THREADS"] = str(max((os.cpu_count() or 1) // count, 1))
        common = {
            **defaults,
            **os.environ,
            "PADDLE_MASTER": f"{self.host}:{self.port}",
            "MASTER_ADDR": self.host,
            "MASTER_PORT": str(self.port),
            "WORLD_SIZE": str(len(endpoints)),
            "LOCAL_WORLD_SIZE": str(count),
            "TORCHELASTIC_USE_AGENT_STORE": "True",  # so no process serves a store of its own
        }
        return [
            {
                **common,
                **_variables(first + local, endpoints, local, count, options.nnodes),
                "RANK": str(first + local),
                "LOCAL_RANK": str(local),
                **({"FLAGS_selected_gpus": options.devices[local]} if options.devices else {}),
            }
            for local in range(count)
        ]

    def fresh_log(self, local_rank: int) -> Path:
        log = Path(self.options.log_dir, f"workerlog.{local_rank}")
        log.parent.mkdir(parents=True, exist_ok=True)
        if log.exists() and not self.options.log_overwrite:
            log.replace(log.with_name(f"backup.{log.name}.{log.stat().st_mtime_ns}"))
        return log

    def publish(self, failure: str) -> str:
        """Tell the others, and return the job's first failure. The store lasts until all know."""
        with contextlib.suppress(dist.DistError):
            failure = self.store.compare_set("failure", "", failure).decode()
            self.leave("informed")
        return failure

    def leave(self, counter: str) -> None:
        """Count this launcher out. The first, whose store it is, gives the others time to."""
        self.store.add(counter, 1)
        deadline = time.monotonic() + 2 * GRACE
        while self.index == 0 and time.monotonic() < deadline:
            if self.store.add(counter, 0) == self.options.nnodes:
                break
            time.sleep(_POLL_SECONDS)


def _command(options: argparse.Namespace) -> list[str]:
    script = options.training_script
    python = [sys.executable, "-u"] if script.endswith((".py", ".pyz", ".pyzw")) else []
    return [*python, script, *options.training_script_args]


def _report(failed: list[Worker]) -> tuple[str, int]:
    """Show the logs of the processes that failed, and return a summary and a status."""
    # A process that only lost a peer is not the cause.
    causes = [worker for worker in failed if "_CommunicationError" not in worker.tail()] or failed
    for worker in causes:
        heading = f"--- rank {worker.rank}, the end of {worker.log} ---"
        print(heading, worker.tail(), sep="\n", end="", file=sys.stderr)
    code = causes[0].process.returncode
    summary = "; ".join(f"rank {worker.rank} {worker.fate()}" for worker in causes)
    return summary, code if code > 0 else 128 - code


def _watch(
    machine: _Machine, workers: list[Worker], requests: list[signal.Signals]
) -> tuple[str, int]:
    """Wait until every machine has finished, or anything fails. Gives a summary and a status."""
    store, finished = machine.store, False
    while not requests:
        codes = [worker.process.poll() for worker in workers]
        workers[0].echo()
        if any(codes):
            return _report([worker for worker in workers if worker.process.returncode])
        try:
            if not finished and None not in codes:
                finished = True
                store.add("finished", 1)
            if finished and store.add("finished", 0) == machine.options.nnodes:
                return "", 0
            if store.check(["failure"]):
                return store.get("failure").decode(), 1
        except dist.DistError:
            return "the launcher of the first machine has ended", 1
        time.sleep(_POLL_SECONDS)
    summary = f"the launcher of machine {machine.index} received {requests[0].name}"
    return summary, 128 + requests[0]


def run_job(options: argparse.Namespace) -> int:
    """Run this machine's processes until the job ends, and return its status."""
    machine = _Machine(options)
    environments = machine.environments()
    workers: list[Worker] = []
    requests: list[signal.Signals] = []
    summary, status = "", 1
    with contextlib.ExitStack() as undo:
        for number in _REQUESTS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as `nohup` leaves SIGHUP
                before = signal.signal(number, lambda got, _: requests.append(signal.Signals(got)))
                undo.callback(signal.signal, number, before)
        try:
            for local, environment in enumerate(environments):
                workers.append(Worker(_command(options), environment, machine.fresh_log(local)))
            summary, status = _watch(machine, workers, requests)
        except OSError as error:
            summary = f"machine {machine.index} cannot run {options.training_script}: {error}"
        finally:
            if status:
                stop(workers, interrupted=signal.SIGINT in requests)
    if not status:
        with contextlib.suppress(dist.DistError):
            machine.leave("gone")
        return 0
    for worker in workers[:1]:
        with contextlib.suppress(OSError):  # nobody reads the output any more
            worker.echo()
    first = machine.publish(summary)
    story = summary if first == summary else f"{first}, and then {summary}"
    print(f"paddleshim: the job failed: {story}", file=sys.stderr)
    return status
