"""What a run and its score depend on, apart from the submission. Both keys are made from files alone.

A kept run is used again while `run` is the same. A saved score holds while `score` is the same.
"""

import json
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import nbformat
from jupyter_core.paths import jupyter_config_path
from nbformat import NotebookNode

from autograder.base.files import digest, files_under
from autograder.core import cells, rubric
from autograder.core.code import imported_by_module, imported_by_notebooks, modules_reached
from autograder.core.course import Course

TOOL = Path(__file__).resolve().parents[1]
PUBLIC, HIDDEN = "binclass.assignments", "autograder.assignments"
# These count whole. Any data file may stand in for one on a student's own computer.
RUNNING = ("grading/run", "grading/grader.py", "core/cells.py")
IN_EVERY_RUN = ("checks", "chains", "algebra.py", "data")
SCORING = ("grading/repair.py", "grading/judge", "core")
FOR_MARKERS = re.compile(r"BEGIN (SOLUTION|MARK SCHEME).*?END \1", re.DOTALL)


class Keys(NamedTuple):
    run: str  # Python, the libraries, the runner, and the part of the kit that the assignment uses.
    score: str  # Those, and the source, the settings, the hidden judges and the code that repairs and judges.

    @classmethod
    def of(cls, course: Course, assignment: str) -> "Keys":
        """Call it before the checks are loaded, so that a file saved meanwhile leaves scores out of date."""
        kit = (course.kit_root or TOOL.parent) / "binclass"
        hidden = course.root / "autograder" / "assignments"
        places = {"": course.root, "binclass": kit, HIDDEN: hidden}
        source, imported = _source(course, assignment)
        probes = _reached([*imported, *_modules_of(PUBLIC, kit / "assignments", assignment)], places)
        judges = _reached(_modules_of(HIDDEN, hidden, assignment), places)
        in_kit = {name: path for name, path in probes.items() if path.is_relative_to(kit)}
        running = _named(TOOL, RUNNING) | _named(kit, IN_EVERY_RUN) | in_kit
        run = digest([platform.python_version(), *_libraries(), *_contents(running)])
        return cls(run, digest([run, source, *_contents(_named(TOOL, SCORING) | probes | judges)]))


def _libraries() -> list[str]:
    """Every one that is installed, as a student may import any. Each folder's name holds the version."""
    # Once it is imported, setuptools puts its private copies of libraries on the path.
    folders = [folder for folder in map(Path, sys.path) if folder.name != "_vendor"]
    return sorted({record.name for folder in folders for record in folder.glob("*-*.*-info")})


def _modules_of(package: str, folder: Path, assignment: str) -> list[str]:
    """An assignment's package is loaded whole, whatever imports what."""
    inner = (name.removesuffix(".py") for name in files_under(folder / assignment) if name.endswith(".py"))
    names = (name.removesuffix("__init__").replace("/", ".") for name in ("", *inner))
    return [f"{package}.{assignment}.{name}".rstrip(".") for name in names]


def _reached(names: Iterable[str], places: Mapping[str, Path]) -> dict[str, Path]:
    """The course's modules that these lead to, and the data files that lie with an assignment's."""
    whole = [f"binclass.{name.removesuffix('.py')}" for name in IN_EVERY_RUN]
    tool = [f"autograder.{path.stem}" for path in TOOL.iterdir() if path.name != "assignments"]
    found = modules_reached(names, places, leaving_out=[*whole, *tool])
    for name, path in list(found.items()):
        if name.startswith((f"{PUBLIC}.", f"{HIDDEN}.")) and path.stem == "__init__":
            beside = files_under(path.parent).items()
            found |= {f"{name}/{file}": each for file, each in beside if each.suffix != ".py"}
    return found


def _named(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """These files, and those in these folders."""
    paths = (each for name in names for each in (folder / name, *files_under(folder / name).values()))
    return {f"./{path.relative_to(folder).as_posix()}": path for path in paths if path.is_file()}


def _contents(files: Mapping[str, Path]) -> Iterator[str | bytes]:
    for name, path in sorted(files.items()):
        yield from (name, path.read_bytes())


def _source(course: Course, assignment: str) -> tuple[str, set[str]]:
    """A digest of the source and the settings, and what they import."""
    contents, imported = list[str | bytes](), set[str]()
    for name, path in (_source_files(course.source(assignment)) | _settings_files(course)).items():
        if path.suffix == ".ipynb" and (notebook := _notebook_in(path)):
            contents += [name, notebook.metadata.get("kernelspec", {}).get("name", "")]
            contents += (_what_counts(cell, course) for cell in notebook.cells)
            imported |= imported_by_notebooks([notebook])
        else:
            contents += [name, code := path.read_bytes()]
            imported |= imported_by_module(code, "") if path.suffix == ".py" else set()
    return digest(contents), imported


def _source_files(folder: Path) -> dict[str, Path]:
    """With what only the grader reads, and with the files of a folder that is a link."""
    found, visited = dict[str, Path](), set[Path]()
    for place, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(place).resolve())
        inner = (name for name in folders if name[0] != "." and name != "__pycache__")
        folders[:] = sorted(name for name in inner if Path(place, name).resolve() not in visited)
        paths = (Path(place, name) for name in sorted(names) if name[0] != ".")
        found |= {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    return found


def _settings_files(course: Course) -> dict[str, Path]:
    folders = [str(course.root), *jupyter_config_path()]
    paths = [Path(folder, f"nbgrader_config.{kind}") for folder in folders for kind in ("py", "json")]
    frame = course.config.get("IncludeHeaderFooter", {})
    paths += [course.root / frame[side] for side in ("header", "footer") if frame.get(side)]
    paths.append(course.root / "autotests.yml")
    return {f"{place}:{path.name}": path for place, path in enumerate(filter(Path.is_file, paths))}


def _notebook_in(path: Path) -> NotebookNode | None:
    try:
        return nbformat.convert(nbformat.reader.reads(path.read_bytes()), 4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        return None  # Loading the assignment says what is wrong with it.


def _what_counts(cell: NotebookNode, course: Course) -> str:
    """Not its outputs, and nothing that only a marker reads."""
    source, given = cell.source, cell.metadata
    if cells.is_manual(cell) and cell.cell_type == "code":
        source = source.replace(rubric.split(source, course.config)[1], "")
    elif cells.is_manual(cell):
        source = FOR_MARKERS.sub("", source)
    kind = [cell.cell_type, cells.is_answer(cell), cells.is_test(cell), cells.is_protected(cell)]
    points, title, tags = given.get("nbgrader", {}).get("points"), given.get("title"), given.get("tags") or []
    return json.dumps([*kind, cells.grade_id(cell), points, title, tags, cells.input_lines(cell), source])
