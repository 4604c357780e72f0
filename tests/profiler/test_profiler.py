"""`paddle.profiler`."""

import json

import pytest

import paddleshim as paddle
from paddleshim import profiler


def test_a_schedule_repeats_after_its_first_steps():
    schedule = profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1)
    assert [schedule(step).value for step in range(11)] == [0, 0, 1, 2, 3, 0, 1, 2, 3, 0, 0]
    with pytest.raises(AssertionError, match="record must be positive"):
        profiler.make_scheduler(closed=1, ready=1, record=0)


def test_only_the_chosen_steps_are_recorded(tmp_path, capsys):
    handler, x = profiler.export_chrome_tracing(tmp_path / "log", "one"), paddle.ones([2, 3])
    with profiler.Profiler(scheduler=(1, 3), on_trace_ready=handler, with_flops=True) as running:
        for step in range(4):
            with profiler.RecordEvent(f"mine {step}"):
                x @ x.T
            running.step()
    (trace,) = (tmp_path / "log").glob("one_time_*.paddle_trace.json")
    events = json.loads(trace.read_text())["traceEvents"]
    assert [e["name"] for e in events if e["cat"] == "PythonUserDefined"] == ["mine 1", "mine 2"]
    assert sum(event["args"].get("flops", 0) for event in events) == 2 * 24

    running.summary(op_detail=False, views=profiler.SummaryView.OperatorView)
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert ["matmul", "2"] in rows

    running.export(tmp_path / "trace.pb", "pb")
    loaded = profiler.load_profiler_result(tmp_path / "trace.pb")
    assert sorted(span.name for span in loaded.spans) == sorted(e["name"] for e in events)


def test_steps_are_timed_without_recording(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with profiler.Profiler(timer_only=True) as running:
        for _ in paddle.io.DataLoader(list(range(12))):
            running.step(num_samples=1)
        words = running.step_info("images").split()
        assert [*words[::3], words[-1]] == ["reader_cost:", "batch_cost:", "ips:", "images/s"]
        assert running.step_info() == ""
    assert "Perf Summary" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_the_older_global_profiler(tmp_path, capsys):
    with paddle.fluid.profiler.profiler("CPU", "total", tmp_path / "trace"):
        paddle.ones([2]).tanh()
    assert "tanh" in capsys.readouterr().out
    assert "tanh" in (tmp_path / "trace").read_text()
