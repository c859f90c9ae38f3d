"""What the manual names, and what the released notebooks import and score, stays as it is."""

import importlib
import json
import re

from autograder.core import cells
from tests.paths import ROOT
from tests.released.release import FORMAT_2, unpack_release

KIT_IMPORT = re.compile(r"^(?:from|import) binclass(?:.*\([^)]*\)|.*)", re.MULTILINE)


def test_the_manuals_public_names_exist():
    rows = re.findall(
        r"^\| `([\w.]+)` \| (.*?) \|", (ROOT / "docs" / "reference" / "api.md").read_text(), re.MULTILINE
    )
    assert len(rows) > 10
    for path, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(path), name), (path, name)


def cells_of(path):
    return json.loads(path.read_bytes())["cells"]


def questions(path):
    asked = (cell for cell in cells_of(path) if cells.is_answer(cell) or cells.is_scored(cell))
    return {cells.grade_id(cell): cell["metadata"]["nbgrader"].get("points") for cell in asked}


def test_the_released_notebooks_keep_their_imports_ids_and_points(tmp_path):
    release = unpack_release(tmp_path, FORMAT_2)
    handouts = [*release.glob("labs/*/*.ipynb"), *release.glob("homework/*/*.ipynb")]
    assert len(handouts) == 8
    for path in handouts:
        assert questions(ROOT / path.relative_to(release)) == questions(path) != {}, path.name
    for path in (*handouts, *release.glob("lectures/*.ipynb")):
        code = "\n".join("".join(cell["source"]) for cell in cells_of(path) if cell["cell_type"] == "code")
        imports = KIT_IMPORT.findall(code)
        assert imports, path.name
        exec("\n".join(imports), {})
