"""Digests of what an assignment's runs, verdicts and scores depend on, apart from the submission.

Which libraries and which modules of the kit a run has loaded is noted with that run.
"""

import json
import platform
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import nbformat
from jupyter_core.paths import jupyter_config_path
from nbformat import NotebookNode

from autograder.base.files import digest, files_under
from autograder.core import cells, rubric
from autograder.core.code import imported_by_file, imported_by_module, imported_by_notebooks, modules_reached
from autograder.core.course import Course
from autograder.grading.run.installed import Installed, module_digests
from autograder.grading.run.plan import INSTALLED_KIT

HIDDEN, DATA = "autograder.assignments", "binclass.data"
TOOL = Path(__file__).resolve().parents[2]
GRADING_CODE = ("repair", "run", "judge")
FOR_MARKERS = re.compile(r"BEGIN (SOLUTION|MARK SCHEME).*?END \1", re.DOTALL)


class Keys:
    """Made before the checks are loaded, so that a file saved meanwhile leaves the results out of date."""

    def __init__(self, course: Course, assignment: str) -> None:
        kit = course.root / "binclass" if course.kit_root else INSTALLED_KIT
        hidden = course.root / "autograder" / "assignments"
        self._places = {"": course.root, "binclass": kit, "autograder": TOOL, HIDDEN: hidden}
        self._digests = module_digests(kit, "binclass") | module_digests(hidden, HIDDEN)
        # These packages are loaded whole, or by name.
        whole = (f"binclass.assignments.{assignment}", f"{HIDDEN}.{assignment}", DATA)
        source, imported = _source(course, assignment)
        own = self._reached([*imported, *_within(whole, self._digests)])
        tool = self._reached(["autograder.grading.grader", *_stages()])

        installed = Installed(course.kit_root, assignment)
        # What the runner loads for a notebook is noted with its run.
        outside = {name: path for name, path in tool.items() if not name.startswith("autograder.grading.run")}
        libraries = [
            *installed.versions(_imported_by(outside)),
            *installed.versions_with_requirements({*imported, *_imported_by(own)}),
        ]
        self._hidden = {name: self._digests.get(name, "") for name in _within([HIDDEN], own)}
        data = self._reached(_within([DATA], self._digests))
        # Of every run. Any data file may stand in for one on a student's own computer.
        self.run = digest([platform.python_version(), self._digest_of(tool | data)])
        shared = {name: path for name, path in own.items() if name not in self._hidden}
        self._judging = digest([self.run, self._digest_of(shared), *libraries])
        self.grading = digest([self._judging, json.dumps(self._hidden), source])

    def of_judges(self, homes: Mapping[str, Iterable[str]]) -> dict[str, str]:
        """By question. Of the hidden modules, only its `homes` count, and what they import."""
        keys = {}
        for question, modules in homes.items():
            reached = modules_reached(_within([HIDDEN], modules), {HIDDEN: self._places[HIDDEN]})
            hidden = {name: self._hidden.get(name) for name in reached}
            keys[question] = digest([self._judging, json.dumps(hidden)])
        return keys

    def _reached(self, names: Iterable[str]) -> dict[str, Path]:
        return modules_reached(names, self._places)

    def _digest_of(self, modules: Mapping[str, Path]) -> str:
        return digest(
            part
            for name, path in sorted(modules.items())
            for part in (name, self._digests.get(name) or path.read_bytes())
        )


def grading_key(course: Course, assignment: str) -> str:
    """Changes with the source, the settings, and the libraries, code and data that grading loads."""
    return Keys(course, assignment).grading


def _source(course: Course, assignment: str) -> tuple[str, set[str]]:
    """A digest of the source and the settings, and what they import."""
    contents, imported = list[str | bytes](), set[str]()
    for name, path in (files_under(course.source(assignment)) | _settings_files(course)).items():
        if notebook := _notebook_in(path):
            contents += [name, notebook.metadata.get("kernelspec", {}).get("name", "")]
            contents += (_what_counts(cell, course) for cell in notebook.cells)
            imported |= imported_by_notebooks([notebook])
        else:
            contents += [name, code := path.read_bytes()]
            imported |= imported_by_module(code, "") if path.suffix == ".py" else set()
    # The settings import the marking site too, which changes no score.
    return digest(contents), imported.difference(_within(["autograder"], imported))


def _stages() -> list[str]:
    """The runner starts some of its modules by name."""
    folders = {f"autograder.grading.{stage}": TOOL / "grading" / stage for stage in GRADING_CODE}
    return [name for package, folder in folders.items() for name in module_digests(folder, package)]


def _within(packages: Iterable[str], modules: Iterable[str]) -> list[str]:
    prefixes = tuple(f"{package}." for package in packages)
    return sorted(name for name in modules if f"{name}.".startswith(prefixes))


def _imported_by(modules: Mapping[str, Path]) -> set[str]:
    return {each for name, path in modules.items() for each in imported_by_file(name, path)}


def _settings_files(course: Course) -> dict[str, Path]:
    folders = [str(course.root), *jupyter_config_path()]
    paths = [Path(folder, f"nbgrader_config.{kind}") for folder in folders for kind in ("py", "json")]
    frame = course.config.get("IncludeHeaderFooter", {})
    paths += [course.root / frame[side] for side in ("header", "footer") if frame.get(side)]
    paths.append(course.root / "autotests.yml")
    return {f"{place}:{path.name}": path for place, path in enumerate(filter(Path.is_file, paths))}


def _notebook_in(path: Path) -> NotebookNode | None:
    if path.suffix != ".ipynb":
        return None
    try:
        return nbformat.convert(nbformat.reader.reads(path.read_bytes()), 4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        return None  # Loading the assignment says what is wrong with it.


def _what_counts(cell: NotebookNode, course: Course) -> str:
    """Not its outputs, and nothing that only a marker reads."""
    source = cell.source
    if cells.is_manual(cell) and cell.cell_type == "code":
        source = source.replace(rubric.split(source, course.config)[1], "")
    elif cells.is_manual(cell):
        source = FOR_MARKERS.sub("", source)
    marks = cell.metadata.get("nbgrader", {})
    kind = [cell.cell_type, cells.is_answer(cell), cells.is_test(cell), cells.is_protected(cell)]
    labels = [
        cells.grade_id(cell),
        marks.get("points"),
        cell.metadata.get("title"),
        cell.metadata.get("tags") or [],
    ]
    return json.dumps([*kind, *labels, source])
