"""A job on torch's elastic agent, with Paddle's environment variables and log files."""

from __future__ import annotations

import argparse
import collections
import contextlib
import datetime
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch.distributed as dist
from torch.distributed.elastic.agent.server.api import RunResult, WorkerSpec, WorkerState
from torch.distributed.elastic.agent.server.local_elastic_agent import LocalElasticAgent
from torch.distributed.elastic.multiprocessing.api import LogsDest, LogsSpecs, SignalException
from torch.distributed.elastic.rendezvous.static_tcp_rendezvous import StaticTCPRendezvous

from paddleshim._job import meeting as _meeting
from paddleshim._job.environment import _endpoints, _variables
from paddleshim.distributed.processes import GRACE

#: How long a launcher waits for those of the other machines to start.
_ARRIVAL = datetime.timedelta(seconds=900)
#: How many lines of a failed process's log are shown.
_TAIL = 30


class _Machine(LogsSpecs):
    """This launcher's share of a job. Torch asks it for each process's log and environment."""

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(options.log_dir)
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
        client = dist.TCPStore(self.host, self.port, timeout=_ARRIVAL)
        store = dist.PrefixStore(self.options.job_id, client)
        return rank if rank > 0 else store.add("arrived", 1), store

    @property
    def root_log_dir(self) -> str:
        return self.options.log_dir

    def log(self, local_rank: int) -> Path:
        return Path(self.root_log_dir, f"workerlog.{local_rank}")

    def _all_endpoints(self) -> list[str]:
        options, alone = self.options, _meeting.is_loopback(self.host)
        host = options.host or (self.host if alone or not self.index else socket.gethostname())
        first = options.start_port + (self.index * options.nproc_per_node if alone else 0)
        own = _endpoints(host, options.nproc_per_node, first)
        self.store.set(f"endpoints/{self.index}", ",".join(own))
        lists = (self.store.get(f"endpoints/{index}") for index in range(options.nnodes))
        return b",".join(lists).decode().split(",")

    def reify(self, envs: dict[int, dict[str, str]]) -> LogsDest:
        options, endpoints = self.options, self._all_endpoints()
        os.makedirs(self.root_log_dir, exist_ok=True)
        for local, env in envs.items():
            env.update(_variables(int(env["RANK"]), endpoints, local, len(envs), options.nnodes))
            env["PADDLE_MASTER"] = f"{self.host}:{self.port}"
            if options.devices:
                env["FLAGS_selected_gpus"] = options.devices[local]
            if len(envs) > 1 and "OMP_NUM_THREADS" not in os.environ:
                env["OMP_NUM_THREADS"] = str(max((os.cpu_count() or 1) // len(envs), 1))
            if (log := self.log(local)).exists() and not options.log_overwrite:
                log.rename(log.with_name(f"backup.{log.name}.{log.stat().st_mtime_ns}"))
        logs = {local: str(self.log(local)) for local in envs}
        nothing = dict.fromkeys(envs, "")
        return LogsDest(logs, nothing, tee_stdouts={0: logs[0]}, error_files=nothing)


class _Agent(LocalElasticAgent):
    """Torch's agent, which here hears of failures on other machines, and kills sooner."""

    def __init__(self, spec: WorkerSpec, machine: _Machine) -> None:
        super().__init__(spec, machine, log_line_prefix_template="${role_name}")  # no prefix
        self._machine = machine
        self._success: RunResult | None = None
        self.pids: dict[int, int] = {}
        #: The local ranks that ended before they were told to.
        self.ended: set[int] | None = None
        #: What another machine reported.
        self.news = ""

    def _start_workers(self, worker_group: Any) -> dict[int, Any]:
        self.pids = super()._start_workers(worker_group)
        context: Any = self._pcontext
        close = context.close

        def close_soon(death_sig: signal.Signals | None = None, timeout: float = GRACE) -> None:
            if self.ended is None:
                workers = context.subprocess_handlers.items()
                self.ended = {at for at, worker in workers if worker.proc.poll() is not None}
            close(death_sig, min(timeout, GRACE))

        context.close = close_soon
        return self.pids

    def _monitor_workers(self, worker_group: Any) -> RunResult:
        store = self._machine.store
        try:
            if self._success is None:
                result = super()._monitor_workers(worker_group)
                if result.is_failed():
                    return result
                if result.state is WorkerState.SUCCEEDED:
                    self._success = result
                    store.add("finished", 1)
            if self._success and store.add("finished", 0) == self._machine.options.nnodes:
                return self._success
            self.news = store.get("failure").decode() if store.check(["failure"]) else ""
        except dist.DistError:
            self.news = "the launcher of the first machine has ended"
        return RunResult(WorkerState.FAILED if self.news else WorkerState.HEALTHY)

    def _record_worker_events(self, result: RunResult) -> None:
        """Nobody reads them, and torch has none for a process whose peers failed elsewhere."""


def _command(options: argparse.Namespace) -> list[str]:
    """A process's command line. The shell sends both of its streams to one log."""
    script = options.training_script
    python = [sys.executable, "-u"] if script.endswith((".py", ".pyz", ".pyzw")) else []
    return ["sh", "-c", 'exec "$@" 2>&1', "sh", *python, script, *options.training_script_args]


def _cause(code: int) -> str:
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with code {code}"


def _report(machine: _Machine, failures: Mapping[int, Any]) -> tuple[str, int]:
    """Show the logs of the processes that failed, and return a summary and a status."""
    tails = {}
    for rank, failure in failures.items():
        with machine.log(failure.local_rank).open(errors="replace") as log:
            tails[rank] = "".join(collections.deque(log, _TAIL))
    # A process that only lost a peer is not the cause.
    ranks = [rank for rank in tails if "_CommunicationError" not in tails[rank]] or list(tails)
    for rank in ranks:
        path = machine.log(failures[rank].local_rank)
        print(f"--- rank {rank}, the end of {path} ---\n{tails[rank]}", end="", file=sys.stderr)
    summary = "; ".join(f"rank {rank} {_cause(failures[rank].exitcode)}" for rank in ranks)
    code = failures[ranks[0]].exitcode
    return summary, code if code > 0 else 128 - code


def _tell_others(machine: _Machine, summary: str) -> str:
    """Publish a failure, and return the job's first. The store lasts until all have read it."""
    with contextlib.suppress(dist.DistError):
        summary = machine.store.compare_set("failure", "", summary).decode()
        machine.store.add("informed", 1)
        deadline = time.monotonic() + 2 * GRACE
        while machine.index == 0 and time.monotonic() < deadline:
            if machine.store.add("informed", 0) == machine.options.nnodes:
                break
            time.sleep(0.1)
    return summary


def run_job(options: argparse.Namespace) -> int:
    """Run this machine's processes until the job ends, and return its status."""
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    machine = _Machine(options)
    address = machine.host, machine.port
    rendezvous = StaticTCPRendezvous(
        *address, machine.index, options.nnodes, options.job_id, _ARRIVAL.seconds
    )
    program, *arguments = _command(options)
    spec = WorkerSpec(
        role="",
        local_world_size=options.nproc_per_node,
        rdzv_handler=rendezvous,
        entrypoint=program,
        args=tuple(arguments),
        max_restarts=0,
    )
    agent = _Agent(spec, machine)
    try:
        result = agent.run()
        if not result.is_failed():
            return 0
        own = {r: f for r, f in result.failures.items() if f.local_rank in (agent.ended or ())}
        summary, status = _report(machine, own) if own else (agent.news, 1)
    except SignalException as stop:
        summary = f"the launcher of machine {machine.index} received {stop.sigval.name}"
        status = 128 + stop.sigval
    for pid in agent.pids.values():  # each leads a session, which may hold its children still
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
    first = _tell_others(machine, summary)
    story = summary if first == summary else f"{first}, and then {summary}"
    sys.stdout.flush()  # so that the verdict comes after the job's own output
    print(f"paddleshim: the job failed: {story}", file=sys.stderr)
    return status
