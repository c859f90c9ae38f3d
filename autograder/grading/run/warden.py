"""The processes between the command and a notebook. No student code runs in them.

A warden makes one scratch folder, starts the child, and clears both away. It tells the supervisor the
folder, waits for START, and tells it the process numbers. Then END, or the death of the supervisor or
of the command, ends the notebook.
"""

import contextlib
import gc
import importlib
import io
import json
import os
import select
import shutil
import signal
import socket
import sys
import traceback
import warnings
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from subprocess import DEVNULL, Popen, run
from types import ModuleType

import psutil

from autograder.base.startup import import_jsonschema_quickly
from autograder.grading.run.confine import Confinement, Scratch, sandbox_command
from autograder.grading.run.plan import Plan

START, END, PING = b"s", b"e", b"p"
PONG = b"true\n"
# psutil reads about every process of the machine, which is too slow to do after each cell.
LISTS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _guard(confinement: Confinement, start: Callable[[Scratch], int], orders: int, reports: int) -> None:
    def next_order() -> bytes:
        lifeline = confinement.plan.lifeline
        if lifeline is not None and lifeline in select.select([orders, lifeline], [], [])[0]:
            return END
        return os.read(orders, 1)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    scratch, child = Scratch.create(confinement.plan.temporary), None
    try:
        os.write(reports, json.dumps(str(scratch.root)).encode() + b"\n")
        if next_order() == START:
            _first = confinement.enclose_children()
            child = start(scratch)
            os.write(reports, json.dumps([os.getpid(), child]).encode() + b"\n")
            while next_order() == PING:
                os.write(reports, PONG)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _end_all(child)
        scratch.remove()
    os.write(reports, b"\n")


def _end_all(child: int | None) -> None:
    if child:
        signal_group(child, "SIGKILL")
    while remaining := descendants(os.getpid()):
        for process in remaining:
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(process).kill()
        if os.name == "posix":
            os.wait()


def signal_group(leader: int, name: str) -> None:
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.Signals[name])


def descendants(ancestor: int) -> list[int]:
    if not LISTS_CHILDREN:
        return [process.pid for process in psutil.Process(ancestor).children(recursive=True)]
    family = [ancestor]
    for process in family:
        for thread in paths_in(f"/proc/{process}/task"):
            with contextlib.suppress(OSError), open(f"{thread}/children", "rb") as children:
                family += map(int, children.read().split())
    return family[1:]


def paths_in(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except OSError:
        return []


def be_portable_warden(plan: Plan) -> None:
    """Its child is a new program."""
    confinement = Confinement.strongest(plan)
    children: list[Popen[bytes]] = []  # While we hold it, its number goes to no other process.

    def start(scratch: Scratch) -> int:
        if {"matplotlib", "pandas", "seaborn"} & set(plan.libraries):
            _copy_font_list(plan, scratch)
        command = sandbox_command(plan, scratch) if plan.sandbox_exec else []
        command += replace(confinement.plan, scratch=str(scratch.root)).command("session:be_portable_kernel")
        with scratch.log.open("wb") as log:
            children.append(Popen(command, stdin=DEVNULL, stdout=log, stderr=log, cwd=scratch.home))
        return children[0].pid

    with contextlib.suppress(BrokenPipeError):
        _guard(confinement, start, orders=0, reports=1)


def _copy_font_list(plan: Plan, scratch: Scratch) -> None:
    """Listing the fonts is slow, and the saved list is out of the child's reach."""
    with contextlib.suppress(ImportError, OSError):
        folder = Path(plan.font_cache, metadata.version("matplotlib"))
        if not any(folder.glob("*.json")):
            command = [sys.executable, "-P", "-c", "import matplotlib.font_manager"]
            run(command, env=os.environ | {"MPLCONFIGDIR": str(folder)}, capture_output=True)
        for path in folder.glob("*.json"):
            shutil.copy(path, scratch.temporary)


# The warm parent imports the libraries once, and forks a warden for each notebook.
# All it is ever sent is four file descriptors and the names of some libraries, so a child can inherit
# no hidden check, no reference answer and no other student's work.

CHANNEL = 3


def be_warm_parent(plan: Plan) -> None:
    assert plan.requests is not None and plan.lifeline is not None
    gc.disable()  # Imports make little garbage, and looking for it takes a tenth of their time.
    signal.signal(signal.SIGTERM, _leave)
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # Until our temporary folders are gone.
        confinement = Confinement.strongest(plan)
        from autograder.grading.run.session import WarmSession

        session = WarmSession(plan)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        # A trial of the confinement is served between these steps, so that it need not wait for them.
        warming = deque[Callable[[], None]](partial(_load, name) for name in plan.libraries)
        warming.append(session.warm_up)
        requests, lines = socket.socket(fileno=plan.requests), [plan.requests, plan.lifeline]
        while plan.lifeline not in (ready := select.select(lines, [], [], 0 if warming else None)[0]):
            if not ready:
                warming.popleft()()
                continue
            message, descriptors, *_ = socket.recv_fds(requests, 4096, 4)
            libraries, is_trial = json.loads(message)
            while warming and not is_trial:
                warming.popleft()()
            for name in libraries:
                _load(name)
            gc.freeze()  # A child's collector would otherwise touch, and so copy, every page.
            _fork(partial(_be_forked_warden, confinement, session.serve, descriptors))
            for descriptor in descriptors:
                os.close(descriptor)
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    except Exception:
        traceback.print_exc()
    _leave()


def _leave(*_: object) -> None:
    """The wardens see the lifeline close, as we do. Wait until they have cleared up."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _be_forked_warden(confinement: Confinement, serve: Callable[[int], None], fds: list[int]) -> None:
    line, channel, stdout, stderr = fds

    def be_child(scratch: Scratch) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for source, target in ((stdout, 1), (stderr, 2), (channel, CHANNEL)):
            os.dup2(source, target, inheritable=target != CHANNEL)
        files = _close_descriptors()
        confinement.apply(scratch)
        _reopen(files)
        gc.set_threshold(10_000)
        gc.enable()
        serve(CHANNEL)

    with contextlib.suppress(ConnectionError, KeyboardInterrupt):
        _guard(confinement, lambda scratch: _fork(partial(be_child, scratch)), line, line)


def _close_descriptors() -> list[tuple[int, str, int]]:
    """Closes every pipe and socket. Returns the files that a library had open, such as fonts."""
    files = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > CHANNEL:
            if os.path.isfile(link := f"/proc/self/fd/{descriptor}"):
                files.append((descriptor, os.readlink(link), os.lseek(descriptor, 0, os.SEEK_CUR)))
            os.dup2(0, descriptor, inheritable=False)  # Some object may still use its number.
    return files


def _reopen(files: list[tuple[int, str, int]]) -> None:
    """An inherited file would share its position with every other child."""
    for descriptor, path, position in files:
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
            file.seek(position)
            os.dup2(file.fileno(), descriptor, inheritable=False)


def _fork(body: Callable[[], None]) -> int:
    if process := os.fork():
        return process
    try:
        body()
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(0)


# The libraries that are imported and exercised once, so that no notebook has to.
# The list is fixed. A notebook can cause one of them to be loaded, and nothing else.

SKLEARN = (
    "compose ensemble impute linear_model metrics model_selection neighbors pipeline preprocessing svm tree"
)
LIBRARIES = (
    *("numpy", "pandas", "matplotlib", "seaborn", "sympy", "ipywidgets", "nbformat", "binclass.checks"),
    *("scipy", "scipy.optimize", "scipy.special", "scipy.stats"),
    *("statsmodels.api", "statsmodels.formula.api"),
    *("sklearn", *(f"sklearn.{part}" for part in SKLEARN.split())),
)


def libraries_among(imported: set[str]) -> list[str]:
    return [name for name in LIBRARIES if name in imported]


@cache
def _load(name: str) -> None:
    # If it is missing or broken, the notebook will meet the error itself.
    with contextlib.suppress(Exception):
        if name == "nbformat":
            import_jsonschema_quickly()
        library = importlib.import_module(name)
        with warnings.catch_warnings(action="ignore"):
            _exercise(library)


def _exercise(library: ModuleType) -> None:
    """A library loads more of itself at its first use."""
    match library.__name__:
        case "pandas":
            table = library.read_csv(io.StringIO("a,b,c\n1,x,0.5\n0,y,\n1,x,2"))
            repr([table, table.describe(), table.groupby("b").a.mean(), library.crosstab(table.a, table.b)])
            library.get_dummies(table)._repr_html_()
        case "matplotlib":
            import matplotlib.pyplot as plt
            from IPython.core.pylabtools import print_figure

            figure, axes = plt.subplots(figsize=(2, 2), layout="constrained")
            axes.plot([0, 1], label=r"$\sigma(z)$")
            axes.set_title("Title", weight="bold")
            axes.legend()
            print_figure(figure)
            plt.close(figure)
        case "seaborn":
            library.histplot({"x": [0, 1], "class": ["a", "b"]}, x="x", hue="class")
            sys.modules["matplotlib.pyplot"].close("all")
        case "sympy":
            z = library.Symbol("z", real=True)
            result = library.simplify(library.log(1 + library.exp(z)).diff(z, 2))
            library.latex(result)
            library.lambdify(z, result, "mpmath")
        case "sklearn":
            import pandas as pd
            from sklearn import linear_model, metrics

            features, labels = pd.DataFrame({"x": [0, 1]}), pd.Series([0, 1])
            model = linear_model.LogisticRegression().fit(features, labels)
            metrics.confusion_matrix(labels, model.predict(features))
            model._repr_mimebundle_()
