"""However the command ends, nothing outlives it; and a failure of ours is never the student's."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from autograder.grading.run import Limits, open_runner
from autograder.grading.run.confine import Scratch
from tests.grading.run.notebooks import Check, errors, job, make_course, run, texts
from tests.paths import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these tests fork and send signals")

BUSY = (
    "import subprocess, time; subprocess.Popen(['sleep', '600']); open('busy', 'w').close(); time.sleep(600)"
)
COMMAND = """
import sys
from autograder.grading.run import Limits, open_runner
with open_runner(None, "none", Limits(), private=[], portable=sys.argv[1] == "portable") as runner:
    print(sorted({"numpy", "nbformat", "nbgrader"} & set(sys.modules)), flush=True)
    from autograder.base.startup import import_jsonschema_quickly
    import_jsonschema_quickly()
    from tests.grading.run.notebooks import job
    runner.run(job(sys.argv[2]))
"""


@pytest.fixture
def temporary(monkeypatch):
    """Short, because the path of a socket has to be."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("kind", "ending"), [("fast", signal.SIGINT), ("fast", signal.SIGKILL), ("portable", signal.SIGKILL)]
)
def test_nothing_outlives_the_command(temporary, kind, ending):
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, kind, BUSY],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        assert command.stdout.readline() == b"[]\n", "opening the runner must import no large library"
        wait_until(lambda: list(temporary.glob("*/home/busy")))
        family = psutil.Process(command.pid).children(recursive=True)
        assert "sleep" in [process.name() for process in family]
        command.send_signal(ending)
    wait_until(lambda: all(map(has_ended, family)))
    assert not list(temporary.iterdir())


def test_leaving_at_once_leaves_nothing(temporary):
    before = psutil.Process().children()
    with open_runner(None, "none", Limits(), private=[]):
        pass
    assert psutil.Process().children() == before
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("how", ["the runner is closed", "the warden is killed"])
def test_a_run_that_is_ended_from_outside_is_our_fault(temporary, how):
    others = psutil.Process().children()
    with (
        ThreadPoolExecutor(1) as thread,
        open_runner(None, "none", Limits(), private=[], without=["namespaces"]) as runner,
    ):
        running = thread.submit(runner.run, job(BUSY))
        wait_until(lambda: running.done() or list(temporary.glob("*/home/busy")))
        (warm_parent,) = set(psutil.Process().children()) - set(others)
        family = warm_parent.children(recursive=True)
        if how == "the warden is killed":
            warm_parent.children()[0].kill()
            running.result()
    assert running.result().fault
    wait_until(lambda: all(map(has_ended, family)))
    assert not list(temporary.iterdir())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_and_threads_run_at_once(fast):
    def work(number):
        assert texts(run(fast, f"n = {number}", "n * n")) == ["", str(number * number)]

    workers = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in range(3)]
    for worker in workers:
        worker.start()
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(work, range(3)))
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


def test_probes_that_do_not_load_are_our_fault(tmp_path):
    course = make_course(tmp_path)
    (course / "binclass/assignments/tiny.py").write_text("raise ImportError('a slip of ours')")
    with open_runner(course, "tiny", Limits(), private=[]) as runner:
        result = runner.run(job("total = 2", Check("total")))
    assert "a slip of ours" in result.fault
    assert result.observations["total"].kind == "fault"
    assert errors(result) == ["CellNotRun"] * 2


def test_files_are_copied_beside_the_notebook_and_nowhere_else(fast, tmp_path):
    (source := tmp_path / "a.txt").write_text("given")
    result = run(fast, "open('data/a.txt').read()", "open('data/a.txt', 'w');", files={"data/a.txt": source})
    assert (texts(result)[0], errors(result), source.read_text()) == ("'given'", [None, None], "given")
    assert "outside" in fast.run(job("1", files={str(tmp_path / "b.txt"): source})).fault
    assert not (tmp_path / "b.txt").exists()


def test_a_scratch_folder_goes_however_it_was_left(tmp_path, monkeypatch):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    scratch = Scratch.create(str(tmp_path))
    monkeypatch.chdir(scratch.home)
    os.symlink(kept, "link")
    for _ in range(1100):
        os.mkdir("deep")
        os.chdir("deep")
    os.mkdir("locked", 0)
    scratch.home.chmod(0)
    scratch.remove()
    assert sorted(tmp_path.rglob("*")) == [kept, kept / "file"]
