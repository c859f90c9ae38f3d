"""The warm parent: it imports the libraries once, and forks a warden for each notebook.

All it is ever sent is four file descriptors and the names of some libraries, so a child can inherit
no hidden check, no reference answer and no other student's work.
"""

import contextlib
import gc
import importlib
import io
import json
import os
import select
import signal
import socket
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Collection
from functools import cache, partial

from autograder.grading.run.confine import Confinement
from autograder.grading.run.plan import Plan
from autograder.grading.run.scratch import Scratch
from autograder.grading.run.warden import guard

CHANNEL = 3


def main(plan: Plan) -> None:
    assert plan.requests is not None and plan.lifeline is not None
    gc.disable()  # Imports make little garbage, and looking for it takes a tenth of their time.
    signal.signal(signal.SIGTERM, _leave)
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # Until our temporary folders are gone.
        confinement = Confinement.strongest(plan)
        from autograder.grading.run.shells import WarmShell

        shell = WarmShell(plan)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        # A trial of the confinement is served between these steps, so that it need not wait for them.
        warming = deque[Callable[[], None]](
            [*(partial(_load, name) for name in plan.libraries), shell.warm_up]
        )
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
            _fork(partial(_be_warden, plan, confinement, shell.serve, descriptors))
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


def _be_warden(plan: Plan, confinement: Confinement, serve: Callable[[int], None], fds: list[int]) -> None:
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
        guard(plan, confinement, lambda scratch: _fork(lambda: be_child(scratch)), (line, line))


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


def _pandas() -> None:
    import pandas as pd

    table = pd.read_csv(io.StringIO("a,b,c\n1,x,0.5\n0,y,\n1,x,2"))
    for shown in (table, table.describe(), table.groupby("b").a.mean(), pd.crosstab(table.a, table.b)):
        repr(shown)
    pd.get_dummies(table)._repr_html_()


def _matplotlib() -> None:
    import matplotlib.pyplot as plt
    from IPython.core.pylabtools import print_figure

    figure, axes = plt.subplots(figsize=(2, 2), layout="constrained")
    axes.plot([0, 1], label=r"$\sigma(z)$")
    axes.set_title("Title", weight="bold")
    axes.legend()
    print_figure(figure)
    plt.close(figure)


def _sympy() -> None:
    import sympy

    z = sympy.Symbol("z", real=True)
    result = sympy.simplify(sympy.diff(sympy.log(1 + sympy.exp(z)), z, 2))
    sympy.latex(result)
    sympy.lambdify(z, result, "mpmath")


def _seaborn() -> None:
    import matplotlib.pyplot as plt
    import seaborn as sns

    sns.histplot({"x": [0, 1], "class": ["a", "b"]}, x="x", hue="class")
    plt.close("all")


def _sklearn() -> None:
    import pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import confusion_matrix

    features, labels = pd.DataFrame({"x": [0, 1]}), pd.Series([0, 1])
    model = LogisticRegression().fit(features, labels)
    confusion_matrix(labels, model.predict(features))
    model._repr_mimebundle_()


SKLEARN = (
    "compose ensemble impute linear_model metrics model_selection neighbors pipeline preprocessing svm tree"
)
EXERCISES: dict[str, Callable[[], None]] = {
    "pandas": _pandas,
    "matplotlib": _matplotlib,
    "seaborn": _seaborn,
    "sympy": _sympy,
    "sklearn": _sklearn,
}
KNOWN = (
    *("numpy", "pandas", "matplotlib", "seaborn", "sympy", "ipywidgets", "nbformat", "binclass.checks"),
    *("scipy", "scipy.optimize", "scipy.special", "scipy.stats"),
    *("statsmodels.api", "statsmodels.formula.api"),
    *("sklearn", *(f"sklearn.{part}" for part in SKLEARN.split())),
)


def libraries_among(imported: Collection[str]) -> list[str]:
    return [name for name in KNOWN if name in imported]


@cache
def _load(name: str) -> None:
    # If it is missing or broken, the notebook will meet the error itself.
    with contextlib.suppress(Exception):
        importlib.import_module(name)
        if name in EXERCISES:
            with warnings.catch_warnings(action="ignore"):
                EXERCISES[name]()
