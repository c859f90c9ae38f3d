"""A student's saved notebook from either release still finds the helpers that it imports and calls."""

import re
from types import ModuleType

import nbformat
import pytest

from tests.released.release import FORMAT_1, FORMAT_2, unpack_release

KIT_IMPORT = re.compile(r"^(?:from|import) binclass(?:.*\([^)]*\)|.*)", re.MULTILINE)
# They hid the method that lectures 9 and 10 now show. The changelog says to take the new lectures.
WITHDRAWN = {"scorecards.classing", "boosting.what_if", "boosting.intervals"}


@pytest.mark.parametrize("commit", [FORMAT_1, FORMAT_2])
def test_the_lectures_and_labs_find_their_helpers(tmp_path, commit):
    release, called = unpack_release(tmp_path, commit), {}
    for path in (*release.glob("lectures/*.ipynb"), *release.glob("solutions/lab*/*.ipynb")):
        code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        exec("\n".join(KIT_IMPORT.findall(code)), imported := {})
        for name, helper in re.findall(r"(?<![\w.])(\w+)\.(\w+)[()]", code):
            if isinstance(imported.get(name), ModuleType):
                called[path.name, f"{name}.{helper}"] = hasattr(imported[name], helper)
    assert len(called) > 80
    assert {helper for (_, helper), exists in called.items() if not exists} <= WITHDRAWN
