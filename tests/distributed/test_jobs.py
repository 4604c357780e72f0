"""Jobs of real processes on loopback. The checks that they run are in `jobs`."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

JOBS = Path(__file__).with_name("jobs")
LAUNCH = ["-m", "paddleshim", "-m", "paddle.distributed.launch"]

#: torchrun would listen on every interface, but it shares a store that is open already.
TORCHRUN = """
import sys
from torch.distributed.run import main
from paddleshim._job import meeting as _meeting

store = _meeting.serve("127.0.0.1", 0, _meeting.DEFAULT_TIMEOUT)
main(["--master-addr=127.0.0.1", f"--master-port={store.port}", *sys.argv[1:]])
"""


@pytest.fixture
def python(tmp_path):
    """Gives a function that starts Python, on the CPU, with its output in a file."""
    path = os.pathsep.join(filter(None, [str(JOBS.parents[2]), os.environ.get("PYTHONPATH")]))
    env = {**os.environ, "PYTHONPATH": path, "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    env["PADDLESHIM_COLLECTIVE_TIMEOUT"] = "300"
    started = []

    def start(*arguments):
        output = tmp_path / f"output{len(started)}"
        with output.open("w") as file:
            command = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=file, stderr=file)
        started.append(process)
        return lambda: (process.wait(900), output.read_text())

    yield start
    for process in started:
        process.terminate()
        process.wait()


@pytest.fixture
def master():
    """A free port. It stays bound, so nothing else is given it, but a launcher can listen there."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        address = f"--master=127.0.0.1:{holder.getsockname()[1]}"
        if sys.platform != "linux":
            holder.close()
        yield address


def assert_agreement(outcomes, count, logs=()):
    for status, output in outcomes:
        assert status == 0, output
    text = "".join([*(output for _, output in outcomes), *(log.read_text() for log in logs)])
    assert set(re.findall(rf"rank (\d) of {count} agrees", text)) == set(map(str, range(count)))


def test_two_processes_from_the_launcher(python, tmp_path):
    checks = "talking", "by_name", "replicas", "gradients", "programs", "stages", "first_fleet"
    outcome = python(*LAUNCH, "--gpus", "0,1", JOBS / "run.py", *checks)()
    assert_agreement([outcome], 2, tmp_path.glob("log/workerlog.*"))
    assert "rank 0 of 2 agrees" in outcome[1] and "rank 1" not in outcome[1]


def test_two_launchers_of_two_processes(python, tmp_path, master):
    checks = "replicas.data_parallel", "replicas.sharded_state", "programs.pipeline", "stages"
    job = "--nnodes=2", "--nproc_per_node=2", master, JOBS / "run.py", *checks, "meshes"
    launchers = [python(*LAUNCH, f"--log_dir={name}", *job) for name in "ab"]
    assert_agreement([wait() for wait in launchers], 4, tmp_path.glob("*/workerlog.*"))


def test_torchrun(python):
    outcome = python("-c", TORCHRUN, "--nproc-per-node=2", JOBS / "run.py", "talking.reductions")()
    assert_agreement([outcome], 2)


def test_spawn(python):
    assert_agreement([python(JOBS / "split_model.py")()], 2)


#: Every process has a child and ignores SIGTERM. Rank 3 dies once the others are ready.
STUBBORN = """
trap '' TERM
echo "$PADDLE_TRAINER_ID of $PADDLE_TRAINERS_NUM, $PADDLE_RANK_IN_NODE here"
echo "$PADDLE_CURRENT_ENDPOINT" >&2
sleep 600 &
echo "$$ $!" > pids$PADDLE_TRAINER_ID
if [ "$PADDLE_TRAINER_ID" = 3 ]; then
    until [ -s pids0 ] && [ -s pids1 ] && [ -s pids2 ]; do sleep 0.1; done
    touch died
    kill -KILL $$
fi
wait
"""


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_dead_rank_ends_the_job_on_every_machine(python, tmp_path, master):
    (tmp_path / "job.sh").write_text(STUBBORN)
    (tmp_path / "log1").mkdir()
    (tmp_path / "log1/workerlog.1").write_text("earlier")
    job = "--nnodes=2", "--nproc_per_node=2", master, "sh", "job.sh"
    launchers = [python(*LAUNCH, f"--rank={n}", f"--log_dir=log{n}", *job) for n in range(2)]
    for status, output in [wait() for wait in launchers]:
        assert status != 0
        assert "the job failed: rank 3 was killed by SIGKILL\n" in output
    assert time.time() - (tmp_path / "died").stat().st_mtime < 30
    pids = [pid for file in tmp_path.glob("pids*") for pid in file.read_text().split()]
    assert len(pids) == 8 and not any(map(is_running, pids))
    assert (tmp_path / "log1/workerlog.1").read_text() == "3 of 4, 1 here\n127.0.0.1:6073\n"
    assert [file.read_text() for file in tmp_path.glob("log1/backup.*")] == ["earlier"]
