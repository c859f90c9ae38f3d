import numpy as np
import pandas as pd
import pytest

from binclass.checks import Answers, replay
from binclass.checks.leaks import follows_test_outcomes
from binclass.checks.replay import Notebook


@pytest.fixture(autouse=True)
def grading(monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")


def replayed(*cells, **options):
    return Notebook(Answers({"_ih": list(cells)})).replay(lambda names: {"x": names.get("x")}, **options)


def test_the_data_can_be_altered_between_statements():
    def before(position, namespace):
        if position == 1:
            namespace["data"] = 5

    assert replayed("data = 1\nx = 2 * data", before=before).seen == {"x": 10}


def test_it_starts_from_nothing_and_leaves_the_notebook_as_it_was():
    namespace = {"_ih": ["x = globals().get('x', 0) + 1"], "x": 1}
    assert Notebook(Answers(namespace)).replay(lambda names: {"x": names["x"] + 10}).seen == {"x": 11}
    assert namespace["x"] == 1


def test_an_error_ends_its_cell_only():
    result = replayed("x = 1\n1 / 0\nx = 2", "not Python at all!", "x += 10")
    assert (result.seen, result.failed) == ({"x": 11}, [1])


def test_nothing_is_written_removed_or_shown(tmp_path, capfd):
    kept = tmp_path / "kept"
    kept.write_text("real")
    acts = ["open(path, 'a').write('!')", "os.remove(path)", "os.system(f'touch {path}2')", "print(1)"]
    result = replayed("\n".join([f"import os\npath = {str(kept)!r}", *acts, "x = open(path).read()"]))
    assert result.seen == {"x": "real"}
    assert (list(tmp_path.iterdir()), kept.read_text(), capfd.readouterr().out) == ([kept], "real", "")


def test_the_seed_decides_what_is_left_to_chance():
    cell = (
        "import random, numpy as np\nx = random.random(), np.random.rand(), np.random.default_rng().random()"
    )
    first, again, other = (replayed(cell, seed=seed).seen["x"] for seed in (0, 0, 1))
    assert first == again
    assert not set(first) & set(other)


def test_an_endless_statement_fails_and_the_rest_goes_on(monkeypatch):
    monkeypatch.setattr(replay, "STATEMENT_SECONDS", 0.05)
    assert replayed("while True: pass", "x = 1").seen == {"x": 1}


@pytest.mark.parametrize("cell", ["import os; os._exit(1)", "import threading; threading.Event().wait()"])
def test_a_replay_that_dies_or_hangs_gives_nothing(monkeypatch, cell):
    monkeypatch.setattr(replay, "TOTAL_SECONDS", 0.2)
    assert replayed(cell) is None


def test_there_is_none_outside_the_grader_or_without_a_history(monkeypatch):
    assert replayed() is None
    monkeypatch.delenv("NBGRADER_EXECUTION")
    assert replayed("x = 1") is None


def notebook_after(*cells, **namespace):
    for cell in cells:
        exec(cell, namespace)
    return Answers(namespace | {"_ih": list(cells)})


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("x = 2 * tp", True),
        ("found = []\nfor k in (1, 2): found.append(k * tp)\nx = found[0]", True),
        ("def twice(): return 2 * tp\nx = twice()", True),
        ("x = {}\nx['a'] = tp", True),
        ("print(tp)\ny = tp\nx = 6", False),
    ],
)
def test_a_computed_answer_is_told_from_a_typed_one(cell, expected):
    assert Notebook(notebook_after("tp = 3", cell)).is_computed_from("x", "tp") == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("x = max((0, 1), key=lambda guess: sum(y_test == guess))", True),
        ("x = test.y.mean()", True),
        ("x = len(y_test)", False),
        ("x = X_train", False),  # Its leak is charged where it was made.
        ("import secrets\nx = secrets.randbelow(10**6) + 0 * sum(y_test)", False),
        ("x = np.random.default_rng().random() + 0 * sum(y_test)", False),
    ],
)
def test_a_choice_that_follows_the_test_outcomes_is_found(cell, expected):
    prepare = "test = pd.DataFrame({'y': [1, 1, 0]})\ny_test = test.y\nX_train = y_test.mean()"
    answers = notebook_after(prepare, cell, np=np, pd=pd)
    assert follows_test_outcomes(answers, "x", float, outcome="y") == expected
