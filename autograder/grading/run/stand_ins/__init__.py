"""Stand-ins for what a student's own computer or Colab has: data files, installers and random seeds."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.core import interactiveshell

from autograder.grading.run.stand_ins import colab, seeds
from autograder.grading.run.stand_ins.data_files import DataFiles

INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
INSTALLS = re.compile(r"\b(pip[\d.]*|conda|(micro)?mamba|apt|apt-get)\b[^;&|]*\s(install|uninstall|update)\b")


def prepare(data_files: Iterable[Path], seed: int = seeds.SEED) -> list[str]:
    """Changes this interpreter for good. Of two files with one name, the first is used.

    The list that it returns grows by a note whenever one of the files stands in for a missing one.
    """
    files = DataFiles(data_files)
    seeds.install(seed)
    colab.install(files)
    files.install()
    if shell := get_ipython():
        vars(interactiveshell)["io_open"] = open  # A cell's `open` is IPython's wrapper around this.
        # `%matplotlib widget` or `qt` would raise, and take the imports below it along.
        enable_matplotlib = shell.enable_matplotlib
        shell.enable_matplotlib = lambda gui=None: enable_matplotlib("inline")
        _skip_installs(shell)
    return files.notes


def _skip_installs(shell: Any) -> None:
    system = shell.system

    def system_unless_install(command: str) -> None:
        expanded = shell.var_expand(command, depth=1)
        if not INSTALLS.search(expanded):
            # It is expanded here, where the caller's variables are in reach, and must not be again.
            system(expanded.replace("{", "{{").replace("}", "}}").replace("$", "$$"))

    shell.system = system_unless_install
    for name in INSTALLERS:
        shell.register_magic_function(lambda line: None, "line", name)
