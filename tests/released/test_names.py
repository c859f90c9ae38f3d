"""names.json has each released module's public names, with their parameters. `=` marks an optional one."""

import importlib
import inspect
import json
import re
from functools import reduce
from pathlib import Path

import pytest

from tests.paths import ROOT

RELEASED = json.loads(Path(__file__).with_name("names.json").read_text())


def find(owner, name):
    if inspect.ismodule(owner) and not hasattr(owner, name):
        return importlib.import_module(f"{owner.__name__}.{name}")
    return getattr(owner, name)


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_module_still_has_its_names_and_takes_the_same_calls(path):
    module = importlib.import_module(path)
    for entry in RELEASED[path]:
        name, _, listed = entry.removesuffix(")").partition("(")
        found = reduce(find, name.split("."), module)
        if not entry.endswith(")"):
            continue
        positional, _, keywords = (re.findall(r"\w+=?", part) for part in listed.partition("*"))
        signature, instance = inspect.signature(found), [None] * ("." in name and inspect.isfunction(found))
        names = [each.rstrip("=") for each in positional]
        assert list(signature.parameters)[len(instance) :][: len(names)] == names, entry
        signature.bind(*instance, *names, **{each.rstrip("="): None for each in keywords})
        signature.bind(*instance, **{each: None for each in positional + keywords if "=" not in each})


def test_an_old_path_gives_the_same_module_as_the_new_one():
    from autograder.run.limits import Limits

    from autograder import cells, core
    from autograder.grading import run

    assert (cells, Limits) == (core.cells, run.Limits)
    with pytest.raises(ImportError):
        importlib.import_module("autograder.run.no_such_module")


def test_an_old_path_replaces_no_function_by_the_module_of_the_same_name():
    from autograder.repair.rebuild import rebuild

    from autograder.grading import repair

    assert repair.rebuild is rebuild


def test_the_manuals_public_names_exist():
    rows = re.findall(r"^\| `([\w.]+)` \| (.*?) \|", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE)
    assert len(rows) > 10
    for path, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(path), name), (path, name)
