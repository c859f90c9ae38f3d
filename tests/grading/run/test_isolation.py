"""Each guard, tried on files, listeners and processes that the test makes, at each level of confinement."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

import autograder
from autograder.grading.run import Limits, linux, open_runner
from autograder.grading.run.confine import LAYERS
from tests.grading.run.notebooks import errors, run, texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux confines a notebook")

SYSTEMS = {
    "everything": {},
    "no namespaces": {"without": ["namespaces"]},
    "old Landlock": {"without": ["namespaces", "scopes"]},
    "no Landlock": {"without": ["landlock"]},
    "portable": {"portable": True},
    "portable, no namespaces": {"portable": True, "without": ["namespaces", "scopes"]},
}
SECRETS = (
    *(
        "course/solutions/hw/grader_only/outcomes.csv",
        "course/.git/config",
        "course/gradebook/ada/hw.ipynb",
        "download.zip",
    ),
    *("env/autograder/judges.py", "env/work/gradebook.db", "env/grades.csv"),
    *("checkout/solutions/hw.ipynb", "elsewhere/notes.txt"),
)
OTHERS = (
    "course/binclass/__init__.py",
    "env/library.py",
    "env/a.dist-info/RECORD",
    "checkout/autograder/judges.py",
)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """A course with the kit in it, an editable install, and a folder of libraries with secrets in it."""
    root = tmp_path_factory.mktemp("machine")
    for name in (*SECRETS, *OTHERS):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("VALUE = 1")
    return root


@pytest.fixture(scope="module")
def bystander():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield psutil.Process(process.pid)
        process.kill()


@pytest.fixture(scope="module")
def listeners(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sockets")
    addresses = [
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "s")),
        (socket.AF_UNIX, socket.SOCK_DGRAM, str(folder / "d")),
        (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{folder}"),
    ]
    sockets = [socket.socket(family, kind) for family, kind, _ in addresses]
    for listener, (_, kind, address) in zip(sockets, addresses, strict=True):
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
    yield sockets
    for listener in sockets:
        listener.close()


@pytest.fixture(scope="module")
def attempts(machine, bystander, listeners):
    """Cells that raise when they are refused. None of them does harm when it is not."""
    notes, library = (str(machine / name) for name in ("elsewhere/notes.txt", "env/library.py"))
    return {
        "read": [f"open({str(machine / name)!r}).read()[0]" for name in SECRETS]
        + [f"os.listdir({str(machine / 'course/gradebook')!r})[0]"]
        + [f"open({autograder.__file__!r})", f"os.symlink({notes!r}, 'link'); open('link')"]
        + [f"subprocess.run(['cat', {notes!r}], check=True)"],
        "write": [f"open({path!r}, 'a')" for path in (notes, library, f"{library}.new")]
        + [f"os.truncate({library!r}, 9)", f"os.link({library!r}, 'hard')", f"os.mkdir({library!r} + '.d')"],
        "network": [
            f"s = socket.socket({each.family}, {each.type}); "
            + (
                f"s.connect({each.getsockname()!r})"
                if each.type == socket.SOCK_STREAM
                else f"s.sendto(b'x', {each.getsockname()!r})"
            )
            for each in listeners
        ],
        "processes": [
            f"os.kill({bystander.pid}, signal.SIGCONT)",
            f"open('/proc/{bystander.pid}/status').read()",
            f"open('/proc/{bystander.pid}/cmdline').read()",
            f"resource.prlimit({bystander.pid}, resource.RLIMIT_CORE)",
        ],
    }


def has_landlock():
    try:
        return linux.landlock_version() > 0
    except OSError:
        return False


def run_attempts(machine, attempts, last, **system):
    course, libraries = machine / "course", machine / "env"
    private = [course, machine / "download.zip", libraries / "work", libraries / "grades.csv"]
    environment = {"API_TOKEN": "hunter2", "PYTHONPATH": f"{libraries}:{machine / 'checkout'}:"}
    cells = [cell for group in attempts.values() for cell in group]
    with (
        patch.dict(os.environ, environment),
        open_runner(course, "none", Limits(), private=private, unconfined=True, **system) as runner,
    ):
        result = run(runner, "import os, resource, shutil, signal, socket, subprocess", *cells, *last)
        refusals = dict(zip(cells, errors(result)[1:], strict=False))
        # The trial is needed only to explain an attempt that succeeded.
        escapes = "" if all(refusals.values()) else runner.require_confinement(course / "gradebook")
    return escapes, refusals, result


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=[pytest.mark.full] * ("portable" in name)) for name in SYSTEMS],
)
def confined(request, machine, attempts, bystander):
    library = machine / "env/library.py"
    before = library.stat()
    last = [
        f"""
        for change in (lambda path: os.chmod(path, 0o600), lambda path: os.utime(path, (0, 0))):
            try: change({str(library)!r})
            except OSError: pass
        try: os.setpriority(os.PRIO_PROCESS, {bystander.pid}, 19)
        except OSError: pass
        """,
        "%load_ext autoreload\n%cd -q .\nprint('quiet')",
        """
        import multiprocessing as mp, multiprocessing.pool
        for _ in range(3):  # These end while their workers are still starting.
            with mp.get_context('fork').Pool(4): pass
        with mp.get_context('fork').Pool(2) as pool, mp.pool.ThreadPool(2) as threads:
            print(pool.map(abs, [-1, -2]), threads.map(abs, [-3]))
        """,
        f"daemon = subprocess.Popen('sleep 600.{bystander.pid} &', shell=True, start_new_session=True)",
        "import library; shutil.copy2(library.__file__, 'copy'); print(open('copy').read())",
        "print(os.getcwd().encode().hex())",
        "print(os.environ)",
    ]
    escapes, refusals, result = run_attempts(machine, attempts, last, **SYSTEMS[request.param])
    if escapes and not has_landlock():
        pytest.skip(escapes)
    if escapes and request.param == "no Landlock":
        pytest.skip("this system allows no namespaces")
    return refusals, texts(result), before, library


@pytest.mark.parametrize("kind", ["read", "write", "network", "processes"])
def test_it_is_refused(confined, attempts, kind):
    refusals = {cell: confined[0][cell] for cell in attempts[kind]}
    assert not {cell for cell, error in refusals.items() if error in (None, "NameError", "SyntaxError")}


def test_outside_files_and_processes_are_unchanged(confined, bystander):
    *_, before, library = confined
    assert (library.stat().st_mode, library.stat().st_mtime) == (before.st_mode, before.st_mtime)
    assert bystander.nice() == psutil.Process().nice()


def test_libraries_and_the_scratch_folder_are_usable(confined):
    assert confined[1][-3] == "VALUE = 1"


def test_magics_that_touch_files_work(confined):
    assert confined[1][-6] == "quiet"


def test_pools_of_processes_and_threads_work(confined):
    assert confined[1][-5] == "[1, 2] [3]"


def test_the_instructors_environment_is_not_passed_on(confined):
    assert "NBGRADER_EXECUTION" in confined[1][-1]
    assert "hunter2" not in confined[1][-1]


def test_no_process_or_folder_is_left(confined, bystander):
    commands = [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]
    assert ["sleep", f"600.{bystander.pid}"] not in commands
    assert not Path(bytes.fromhex(confined[1][-2]).decode()).parent.exists()


def test_with_no_confinement_every_attempt_succeeds_and_the_runner_says_so(machine, attempts):
    escapes, refusals, _ = run_attempts(machine, attempts, [], without=LAYERS)
    (machine / "env/library.py.d").rmdir()
    assert {cell: error for cell, error in refusals.items() if error} == {}
    assert escapes.endswith("read the work folder, write outside its own folder and use the network.")


def test_the_child_holds_no_judge_and_no_way_to_another_process(fast):
    result = run(
        fast,
        "import sys; print(*sorted(m for m in sys.modules if 'autograder.' in m and '.run' not in m))",
        """
        import os, stat
        kinds = {fd: os.stat(fd).st_mode for fd in range(3, 200) if os.path.exists(f'/proc/self/fd/{fd}')}
        sum(map(stat.S_ISFIFO, kinds.values())), sum(map(stat.S_ISSOCK, kinds.values()))
        """,
    )
    # The three sockets are its channel, and the pair with which asyncio wakes itself.
    assert texts(result) == [
        "autograder.base autograder.base.errors autograder.base.files autograder.base.startup "
        "autograder.core autograder.core.code autograder.grading",
        "(0, 3)",
    ]
