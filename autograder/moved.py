"""Keeps every released module path importable. New code uses the new paths."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

PACKAGE = "autograder."
# Old place and new place. A package takes its modules along. `module:names` moves only those names.
MOVED = {
    "assignment": "core.assignment",
    "build": "publish.build",
    "cells": "core.cells",
    "course": "core.course",
    "deadlines": "lms.deadlines",
    "decoding": "base.decoding",
    "demo.run": "commands.demo",
    "demo.sigmoid_answers": "assignments.hw8_simulated.sigmoid",
    "demo.titanic_answers": "assignments.hw8_simulated.titanic",
    "errors": "base.errors",
    "exchange": "core.exchange",
    "export": "grading.export",
    "files": "base.files",
    "grade_command": "commands.grade",
    "grader": "grading.grader",
    "init": "publish.init",
    "intake": "grading.intake",
    "judge": "grading.judge",
    "layout": "core.layout",
    "model": "core.model",
    "moments": "base.moments",
    "names": "base.names",
    "notebook_file": "core.notebook_file",
    "pipeline": "grading.pipeline",
    "record": "grading.record",
    "release": "publish.release",
    "repair": "grading.repair",
    "repair.code": "core.code",
    "report": "grading.report",
    "results": "core.results",
    "roster": "lms.roster",
    "run": "grading.run",
    "run.habits": "grading.run.stand_ins",
    "sheets": "lms.sheets",
    "startup": "base.startup",
    "terminal": "commands.summary",
    "workers": "grading.workers",
    "demo.download:CAST": "assignments.hw8_simulated",
    "demo.download:Character": "demo.simulation",
    "demo.students:ASSIGNMENT RIGHT WRONG": "assignments.hw8_simulated",
    "intake.typed:ID_LINE LINE MAX_LENGTH NAME_LINE VALUE": "core.typed",
    "slides:HEIGHT WIDTH": "site.decks",
    "terminal:Step progress_bar": "base.console",
}


class _Finder:
    """An old path gives the very module that the new path gives."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _new_path(name) != name else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        old = placeholder.__name__
        sys.modules[old] = module = importlib.import_module(_new_path(old))
        vars(module)["__getattr__"] = moved_names(old)
        # Importing `repair.rebuild` anew would put that module in the place of the function `repair.rebuild`.
        for name, value in vars(module).items():
            if callable(value) and (namesake := sys.modules.get(f"{module.__name__}.{name}")):
                sys.modules[f"{old}.{name}"] = namesake


def install() -> None:
    sys.meta_path.insert(0, _Finder())


def moved_names(module: str) -> Any:
    """A `__getattr__` for a module that some names have left."""

    def find(name: str) -> Any:
        for old, new in MOVED.items():
            path, _, names = old.partition(":")
            if PACKAGE + path == module and name in names.split():
                return getattr(importlib.import_module(PACKAGE + new), name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def _new_path(name: str) -> str:
    old = max((each for each in MOVED if f"{name}.".startswith(f"{PACKAGE}{each}.")), key=len, default="")
    return PACKAGE + MOVED[old] + name.removeprefix(PACKAGE + old) if old else name
