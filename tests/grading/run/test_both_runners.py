"""The fast runner and a standard Jupyter kernel give the same outputs and observations."""

import json
import sys

import pytest

from tests.grading.run.notebooks import Check, alarms, checked, errors, job, run, texts, without_colour

JUPYTER = {
    "streams": "import sys; print('a'); print('b', file=sys.stderr); print('c'); 6 * 7",
    "last value": "_",
    "display": "from IPython.display import *; display(Markdown('a'), JSON([1])); print('b'); Math('x')",
    "update": "handle = display('old', display_id=True)",
    "updated": "handle.update('new')",
    "cleared": "print('gone'); clear_output(wait=True); print('kept')",
    "magic": "%%capture caught\nprint('inside')",
    "captured": "caught.stdout",
    "shell": "word = 'world'\n!echo hello {word} '${{HOME}}' | cut -c1-11",
    "shell's own signs": "!echo $(echo b)",
    "shell value": "lines = !echo one\nlines",
    "file": "%%writefile helper.py\nVALUE = 5",
    "own module": "import helper; helper.VALUE",
    "await": "import asyncio\nawait asyncio.sleep(0, 'awaited')",
    "running loop": "asyncio.get_running_loop().is_running()",
    "table": "import numpy as np, pandas as pd; pd.DataFrame(np.eye(30))",
    "figure": "%matplotlib inline\nimport matplotlib.pyplot as plt; plt.figure(figsize=(1, 1)).gca();",
    "widget": "import ipywidgets; print(ipywidgets.interact(lambda n: print(n), n=(0, 4)).widget.kwargs)",
    "warning": "import warnings; warnings.warn('careful')",
    "exception": "def f():\n    return json.loads('{')\nimport json; f()",
    "syntax": "def broken(:",
    "leftovers": "%matplotlib qt\nbreakpoint()\n%store word\n%cd .",
    "input": "input('Your name?')",
    "typed": "import getpass; input('Age? '), getpass.getpass()",
    "exit": "exit(); print('not reached')",
    "chance": """
        import random
        rng = np.random.default_rng
        random.random(), np.random.rand(), rng().random(), rng().random(), hash('a'), random.Random().random()
    """,
    "environment": "import os; os.environ['NBGRADER_EXECUTION'], os.environ['OPENBLAS_NUM_THREADS']",
    "colab": """
        from google.colab import drive
        drive.mount('/content/drive')
        !pip install no-such-package
        len(pd.read_csv('/content/drive/MyDrive/titanic (1).csv'))
    """,
    "answer": "def double(x):\n    print(x); display(x); plt.plot([x])\n    return 2 * x",
    "probe": Check("doubles"),
    "after probe": "pass",
    "absent": Check("total"),
    "faulty": Check("broken"),
    "passes": Check("one", "assert double.__name__ == 'double'\n0.5"),
    "fails": Check("two", "assert 1 == 2, 'no'"),
}


@pytest.fixture(scope="module")
def results(fast, portable):
    asked = job(*JUPYTER.values())
    asked.notebook.cells[list(JUPYTER).index("typed")].metadata["input"] = "31\nword"
    return [checked(runner.run(asked)) for runner in (fast, portable)]


def comparable(cell):
    outputs = json.loads(json.dumps(cell.outputs))
    for output in outputs:
        output.get("data", {}).get("application/vnd.jupyter.widget-view+json", {}).pop("model_id", None)
    return cell.execution_count, outputs


@pytest.mark.parametrize("name", JUPYTER)
def test_same_outputs(results, name):
    fast_cell, portable_cell = (result.notebook.cells[list(JUPYTER).index(name)] for result in results)
    assert comparable(fast_cell) == comparable(portable_cell)


def test_same_observations_and_notes(results):
    assert results[0].observations == results[1].observations
    assert results[0].notes == results[1].notes


def test_outputs_are_those_of_jupyter(results):
    shown = dict(zip(JUPYTER, texts(results[0]), strict=True))
    expected = {
        "streams": "a\nc\nb\n42",
        "last value": "42",
        "update": "'new'",
        "cleared": "kept",
        "captured": r"'inside\n'",
        "shell": "hello world",
        "shell's own signs": "b",
        "shell value": "['one']",
        "own module": "5",
        "leftovers": "Stored 'word' (str)\n.",
        "await": "'awaited'",
        "typed": "Age? 31\nword\n('31', 'word')",
        "figure": "<Figure size 100x100 with 1 Axes>",
        "environment": "('autograde', '1')",
        "passes": "0.5",
    }
    assert {name: shown[name] for name in expected} == expected
    assert {name: error for name, error in zip(JUPYTER, errors(results[0]), strict=True) if error} == {
        "exception": "JSONDecodeError",
        "syntax": "SyntaxError",
        "input": "EOFError",
        "exit": "SystemExit",
        "fails": "AssertionError",
    }


def test_probes_report_and_show_nothing(results):
    seen = results[0].observations
    assert seen["doubles"].data == {"result": 62_831_852}
    assert [seen["total"].kind, seen["broken"].kind] == ["absent", "fault"]
    assert "31415926" not in json.dumps(results[0].notebook)
    assert not results[0].notebook.cells[list(JUPYTER).index("after probe")].outputs


def test_no_path_of_this_machine_is_shown(results):
    for result in results:
        page = without_colour(str([cell.outputs for cell in result.notebook.cells]))
        assert "python/json/decoder.py" in page
        assert not [path for path in (sys.prefix, sys.base_prefix, "/course-") if path in page]


def test_unseeded_numbers_differ_from_each_other(results):
    assert len(set(texts(results[0])[list(JUPYTER).index("chance")].split())) == 6


def test_output_written_past_python_is_kept(fast):
    result = run(fast, "import os; os.system('echo out; echo err >&2');", "os.write(1, 'é'.encode());")
    assert texts(result) == ["out\nerr", "é"]


def test_the_job_is_left_as_it_was(fast):
    asked = job("1")
    fast.run(asked)
    assert asked.notebook.cells[0].outputs == []


def test_skipped_and_empty_cells_lose_their_old_outputs(fast):
    asked = job("1 / 0", "", "2")
    asked.notebook.cells[0].metadata.tags = ["skip-execution"]
    asked.notebook.cells[1].outputs = [{"output_type": "stream", "name": "stdout", "text": "old"}]
    assert texts(fast.run(asked)) == ["", "", "2"]


def test_another_kernel_runs_confined(fast, tiny_course, tmp_path, monkeypatch):
    folder = tmp_path / "kernels" / "other"
    folder.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": command, "display_name": "Other", "language": "other", "env": {"MARK": "other"}}
    (folder / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    (tiny_course / "secret").write_text("secret")
    reading = f"open({str(tiny_course / 'secret')!r})"
    result = run(fast, "import os; os.environ['MARK']", reading, Check("one", "assert 0"), kernel="other")
    assert (texts(result)[0], errors(result)[2], alarms(result)) == ("'other'", "AssertionError", [])
    assert errors(result)[1] or fast.require_confinement(tiny_course)


def test_a_missing_kernel_is_our_fault(fast):
    result = fast.run(job("1", kernel="not-installed"))
    assert "not-installed" in result.fault
    assert errors(result) == ["CellNotRun"]
