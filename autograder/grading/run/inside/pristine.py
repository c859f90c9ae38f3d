"""Undoes, for the length of a test, what a notebook has patched in IPython and in the testing tools.

This defeats the known tricks. It cannot stop every one: a test shares its process with the student's code.
"""

import contextlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from autograder.grading.run.inside.equality import CheckOperands
from autograder.grading.run.stand_ins.imports import when_imported

ABSENT = object()
TOOLS = (
    *("numpy.testing", "pandas.testing", "nose.tools", "traceback"),
    *("binclass.checks.answers", "binclass.checks.observing"),
)
COMPARISONS = {"math": ["isclose"], "numpy": ["allclose", "isclose", "array_equal"]}
SHELL_HOOKS = (
    *("run_cell", "run_cell_async", "run_ast_nodes", "run_code", "transform_cell", "transform_ast"),
    *("showtraceback", "_showtraceback", "showsyntaxerror", "excepthook", "custom_exceptions"),
    *("compile", "display_trap", "ast_node_interactivity"),
)


class Pristine:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.originals: list[tuple[Any, dict[str, Any]]] = []

    def watch(self) -> None:
        """Remembers how things are now, and each tool as it is when first imported."""
        self._remember(self.shell, SHELL_HOOKS)
        self._remember(sys, ["stderr"])
        for module in (*TOOLS, *COMPARISONS):
            when_imported(module, partial(self._remember, names=COMPARISONS.get(module, ())))
        when_imported("unittest", lambda unittest: self._remember(unittest.TestCase))
        self.transformers = list(map(list, self._transformer_lists()))

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        with contextlib.ExitStack() as put_back:
            for owner, attributes in self.originals:
                for name, original in attributes.items():
                    patched = getattr(owner, name, ABSENT)
                    if patched is not original:
                        setattr(owner, name, original)
                        if patched is not ABSENT:
                            put_back.callback(setattr, owner, name, patched)
            for current, original_list in zip(self._transformer_lists(), self.transformers, strict=True):
                put_back.callback(current.__setitem__, slice(None), list(current))
                current[:] = original_list
            self.shell.ast_transformers.append(CheckOperands())
            yield

    def _remember(self, owner: Any, names: Sequence[str] = ()) -> None:
        names = names or [name for name, value in vars(owner).items() if inspect.isfunction(value)]
        self.originals.append((owner, {name: getattr(owner, name) for name in names}))

    def _transformer_lists(self) -> list[list[Any]]:
        shell, manager = self.shell, self.shell.input_transformer_manager
        return [
            *(shell.ast_transformers, shell.input_transformers_post),
            *(manager.cleanup_transforms, manager.line_transforms, manager.token_transformers),
        ]
