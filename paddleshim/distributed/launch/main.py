"""The launcher's command line."""

from __future__ import annotations

import argparse
import os
import sys

import torch

from paddleshim import _hints
from paddleshim._core.place import current_device
from paddleshim._job.environment import FIRST_PORT
from paddleshim._job.meeting import parse_address
from paddleshim.distributed.launch.job import run_job

#: The options that an environment variable also sets.
_VARIABLES = {
    "host": "POD_IP",
    **{
        name: f"PADDLE_{name.upper()}"
        for name in (
            *("master", "devices", "nnodes", "nproc_per_node", "rank", "ips", "start_port"),
            *("job_id", "log_dir", "run_mode", "elastic_level"),
        )
    },
}
_SERVER_OPTIONS = ("servers", "server_num", "trainers", "trainer_num", "worker_num")


def _truth(word: str) -> bool:
    return word.lower() in ("1", "true", "t", "yes", "y", "on")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m paddleshim -m paddle.distributed.launch",
        description="Run a script in several processes that train together.",
    )
    add = parser.add_argument
    add("--nproc_per_node", type=int, help="processes here (default: one for each device)")
    add("--devices", "--gpus", "--selected_gpus", help="the GPU of each process, such as 0,1")
    add("--nnodes", default="1", help="the number of machines, each of which runs a launcher")
    add("--master", help="host:port, where the first machine listens for the others")
    add("--ips", help="every machine's address, in place of --nnodes and --master")
    add("--rank", type=int, default=-1, help="this machine's index (default: order of arrival)")
    add("--host", help="this machine's address, as PADDLE_CURRENT_ENDPOINT shows it")
    add("--start_port", type=int, default=FIRST_PORT, help="the master's port under --ips")
    add("--log_dir", default="log", help="the folder for workerlog.N, each process's output")
    add("--log_overwrite", type=_truth, default=False, help="do not keep the earlier logs")
    add("--job_id", default="default", help="a name, which the machines of a job must share")
    add("--run_mode", default="collective", help=argparse.SUPPRESS)
    add("--elastic_level", type=int, default=-1, help=argparse.SUPPRESS)
    for name in (*_hints.LAUNCH_OPTIONS, *_SERVER_OPTIONS):
        add(f"--{name}", help=argparse.SUPPRESS)
    add("training_script", help="a Python script, or any other program")
    add("training_script_args", nargs=argparse.REMAINDER)
    parser.set_defaults(**{k: os.environ[v] for k, v in _VARIABLES.items() if os.environ.get(v)})
    return parser


def _settle_machines(options: argparse.Namespace) -> None:
    has_servers = any(getattr(options, name) for name in _SERVER_OPTIONS)
    if options.run_mode not in ("collective", "rpc") or has_servers:
        raise ValueError("only collective and RPC jobs run: the parameter server is out of scope")
    if options.elastic_level > 0 or not options.nnodes.isdigit():
        raise ValueError("a job has a fixed number of machines, and does not restart")
    options.nnodes = int(options.nnodes)
    if options.ips:
        hosts = options.ips.split(",")
        options.nnodes = len(hosts)
        options.master = options.master or f"{hosts[0]}:{options.start_port}"
    if options.nnodes > 1 and not options.master:
        raise ValueError("several machines need --master HOST:PORT")
    if not -1 <= options.rank < options.nnodes or options.nnodes < 1:
        raise ValueError(f"--rank {options.rank} is not among {options.nnodes} machine(s)")
    options.master = options.master and parse_address(options.master)


def _settle_devices(options: argparse.Namespace) -> None:
    """Without a GPU, `--gpus` only counts the processes."""
    gpus = torch.cuda.device_count() if current_device().type == "cuda" else 0
    named = options.devices.split(",") if options.devices else [str(i) for i in range(gpus)]
    count = max(len(named), 1) if options.nproc_per_node is None else options.nproc_per_node
    if count < 1 or (named and count > len(named)):
        raise ValueError(f"cannot run {count} process(es) on {len(named)} device(s)")
    if gpus and options.devices and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")):
        if hidden := set(named) - set(visible.split(",")):
            raise ValueError(f"CUDA_VISIBLE_DEVICES hides the GPU(s) {sorted(hidden)}")
        named = [str(visible.split(",").index(name)) for name in named]
    options.nproc_per_node, options.devices = count, named if gpus else []


def launch() -> None:
    """Run the job that `sys.argv` describes, and exit with its status if it fails."""
    parser = _parser()
    options = parser.parse_args()
    try:
        _settle_machines(options)
        _settle_devices(options)
    except ValueError as error:
        parser.error(str(error))
    if status := run_job(options):
        sys.exit(status)
