"""A digest of everything but the submission that can change an assignment's scores."""

import json
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import nbformat
from jupyter_core.paths import jupyter_config_path
from nbformat import NotebookNode

import binclass
from autograder.base.files import digest, files_under
from autograder.core import cells, rubric
from autograder.core.course import Course
from autograder.core.imports import imported_by_module, imported_by_notebooks, modules_reached
from autograder.core.question_list import QUESTION_LIST

TOOL = Path(__file__).resolve().parents[2]
GRADING_CODE = ("repair", "run", "judge")
FOR_MARKERS = re.compile(r"BEGIN (SOLUTION|MARK SCHEME).*?END \1", re.DOTALL)


def grading_key(course: Course, assignment: str) -> str:
    """Changes with the source, the settings, the libraries, and the code and data that grading loads."""
    contents, imported = list[str | bytes](_libraries()), set[str]()
    for name, path in (files_under(course.source(assignment)) | _settings_files(course)).items():
        if notebook := _notebook_in(path):
            contents += [name, notebook.metadata.get("kernelspec", {}).get("name", "")]
            contents += (_what_counts(cell, course) for cell in notebook.cells)
            imported |= imported_by_notebooks([notebook])
        else:
            contents += [name, code := path.read_bytes()]
            imported |= imported_by_module(code, "") if path.suffix == ".py" else set()
    # The settings import the marking site too, which changes no score.
    modules = _modules(course, assignment, {name for name in imported if not name.startswith("autograder")})
    for name, path in (*modules.items(), *_data_of(modules)):
        contents += [name, path.read_bytes()]
    return digest(contents)


def _libraries() -> list[str]:
    """Python's version, and that of everything installed, because a submission may import any of it."""
    records = {record.name for folder in sys.path for record in Path(folder).glob("*-*.*-info")}
    return [platform.python_version(), *sorted(records)]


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


def _modules(course: Course, assignment: str, imported: set[str]) -> dict[str, Path]:
    kit = course.root / "binclass" if course.kit_root else Path(binclass.__file__).parent
    judges = course.root / "autograder" / "assignments"
    # These packages are loaded whole, or by name.
    whole = {
        f"binclass.assignments.{assignment}": kit / "assignments" / assignment,
        f"autograder.assignments.{assignment}": judges / assignment,
        "binclass.data": kit / "data",
        **{f"autograder.grading.{stage}": TOOL / "grading" / stage for stage in GRADING_CODE},
    }
    names = {*imported, *whole, "autograder.grading.grader"}
    for package, folder in whole.items():
        inner = (name.removesuffix(".py") for name in files_under(folder) if name.endswith(".py"))
        names |= {f"{package}.{name.replace('/', '.')}".removesuffix(".__init__") for name in inner}
    places = {"": course.root, "binclass": kit, "autograder": TOOL, "autograder.assignments": judges}
    return modules_reached(names, places)


def _data_of(modules: Mapping[str, Path]) -> Iterator[tuple[str, Path]]:
    """The files other than code in these packages of the course."""
    for package, path in modules.items():
        if path.stem == "__init__" and f"{package}.".startswith(("binclass.", "autograder.assignments.")):
            for name, file in files_under(path.parent).items():
                is_in_subpackage = (path.parent / name.split("/")[0] / path.name).exists()
                if not is_in_subpackage and not name.endswith((".py", QUESTION_LIST)):
                    yield f"{package}/{name}", file
