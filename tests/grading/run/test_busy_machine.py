"""The time limit counts what a cell computes, and not what other programs take from it."""

import sys

import pytest

from tests.grading.run.notebooks import Check, alarms, errors, job, limited, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests fork and send signals")


def computing(seconds):
    return f"import time\nend = time.process_time() + {seconds}\nwhile time.process_time() < end: pass"


def held_up(seconds):
    """A cell that gets no core for so long, as on a busy machine."""
    return f"""
        import os, signal, time
        if not os.fork():
            os.kill(os.getppid(), signal.SIGSTOP)
            time.sleep({seconds})
            os.kill(os.getppid(), signal.SIGCONT)
            os._exit(0)
        total = os.wait() and 2
    """


def test_time_without_a_core_is_charged_to_neither_the_cell_nor_the_notebook(fast):
    result = run(limited(fast, cell_seconds=0.4, notebook_seconds=0.6), held_up(1), Check("total"))
    assert (errors(result), alarms(result)) == ([None, None], [])
    assert result.observations["total"].data == {"total": 2}


def test_a_cell_may_sleep_for_longer_than_it_may_compute(fast):
    result = run(
        limited(fast, cell_seconds=0.3, sleep_factor=20), "import time; time.sleep(0.6)", computing(5)
    )
    assert errors(result) == [None, "CellTimeoutError"]
    assert "`--timeout`" in alarms(result)[0]


def test_the_time_of_child_processes_counts_even_after_they_end(fast):
    children = f"""
        import os
        for _ in range(40):
            if not os.fork():
                try: exec({computing(0.05)!r})
                finally: os._exit(0)
            os.wait()
    """
    assert errors(run(limited(fast, cell_seconds=0.3, sleep_factor=20), children)) == ["CellTimeoutError"]


def test_a_cell_that_never_gets_its_time_is_tried_again_and_then_is_our_fault(fast, monkeypatch):
    kernels, open_kernel = [], type(fast)._open_kernel
    monkeypatch.setattr(type(fast), "_open_kernel", lambda *given: kernels.append(1) or open_kernel(*given))
    result = limited(fast, cell_seconds=1, clock_factor=0.7).run(job(held_up(60), Check("total")))
    assert "too busy" in result.fault
    assert (len(kernels), result.observations["total"].kind) == (2, "fault")
