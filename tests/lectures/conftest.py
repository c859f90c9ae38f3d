import ast
import json
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.paths import ROOT

# So that a failure in these shared tests shows its values.
pytest.register_assert_rewrite(*(f"tests.lectures.{name}" for name in ("exercises", "quoting", "reseeding")))


class Lecture:
    """A lecture that has run from top to bottom, with its kernel still alive."""

    def __init__(self, client):
        self.client = client
        self.cells = list(client.nb.cells)

    def run(self, code):
        cells = self.client.nb.cells
        cells.append(nbformat.v4.new_code_cell(code))
        return self.client.execute_cell(cells[-1], len(cells) - 1).outputs

    def value(self, expression):
        """An expression's value in the lecture's namespace, as lists and numbers."""
        plain = "lambda value: __import__('numpy').asarray(value).tolist()"
        outputs = self.run(f"__import__('json').dumps(({expression}), default={plain})")
        return json.loads(ast.literal_eval(outputs[-1].data["text/plain"]))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents and "lecture" in item.fixturenames:
            item.add_marker(pytest.mark.full)


@pytest.fixture(scope="module")
def lecture(request, tmp_path_factory):
    """Runs the lecture that the test file is named after, alone in an empty folder."""
    name = Path(request.module.__file__).stem.removeprefix("test_")
    notebook = nbformat.read(ROOT / "lectures" / f"{name}.ipynb", as_version=4)
    client = NotebookClient(notebook, timeout=300)
    with client.setup_kernel(cwd=str(tmp_path_factory.mktemp(name))):
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []
        yield Lecture(client)
