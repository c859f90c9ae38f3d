"""A student's function is given the private inputs, and cannot get them into the feedback."""

import json

import pytest

from tests.grading.run.notebooks import INPUTS, Check, alarms, limited, run, texts

SECRET = INPUTS["doubles"]["x"]
RIGHT = {"result": 2 * SECRET}
LEAKS = {
    "a variable": ("kept.append(x)", "kept"),
    "a file": ("print(x, file=open('kept', 'a'))", "open('kept').read()"),
    "a later probe": ("kept.append(x); globals()['total'] = str(kept)", "pass"),
    "an error": ("raise ValueError(x)", "pass"),
    "an error for the private inputs alone": ("assert x < 100, x", "pass"),
    "an error's name": ("if x > 100: raise type(f'E{x}', (Exception,), {})", "pass"),
    "a mistake": ("if x > 100: raise checks.Mistake(str(x), str(x))", "pass"),
    "no attempt": ("if x > 100: raise checks.NotAttempted(x)", "pass"),
    "a value of the wrong form": ("return f'a{x}' if x > 100 else 8", "pass"),
    "a note": ("open(f'/content/{x}/titanic.csv')", "pass"),
}


def shown(result):
    words = [(seen.name, seen.message) for seen in result.observations.values()]
    return json.dumps([result.notebook, [note.text for note in result.notes], words])


def leaking(name):
    body, later = LEAKS[name]
    answer = f"from binclass import checks\nkept = []\ndef double(x):\n    {body}\n    return 2 * x"
    return answer, Check("doubles"), later, Check("total")


@pytest.mark.parametrize("way", LEAKS)
def test_they_do_not_get_out_through(fast, way):
    result = run(fast, *leaking(way))
    assert str(SECRET) not in shown(result)
    given = result.observations["doubles"].data
    assert given == RIGHT or str(SECRET) in given["withheld"], "the function never got the private inputs"


def test_they_are_nowhere_in_the_process_while_a_cell_runs(fast):
    search = "[d['inputs'] for d in gc.get_objects() if type(d) is dict and 'probe' in d]"
    answer = "kept = []\ndef double(x): kept.append(eval(In[2])); return 2 * x"
    result = run(fast, f"import gc\n{answer}", search, Check("doubles"), "kept", search)
    assert texts(result)[3] == "[[{'x': 4}]]"
    assert str(SECRET) not in shown(result)


def test_an_honest_error_is_explained_with_the_examples(fast):
    seen = run(fast, "def double(x): return {}[x]", Check("doubles")).observations["doubles"]
    assert seen.message == "Calling `double` raised `KeyError`: 4"


def test_an_error_on_the_private_inputs_alone_is_named(fast):
    seen = run(fast, "def double(x): return {4: 8}[x]", Check("doubles")).observations["doubles"]
    assert (seen.name, "raised `KeyError`" in seen.message) == ("code raises an error", True)


@pytest.mark.parametrize(
    "later",
    [
        "def double(x): return 8",
        "del double",
        "factors[0] = 3",
        "import os; os._exit(0)",
        "import time; time.sleep(60)",
    ],
)
def test_the_answer_counts_as_it_was_at_the_probes_place(fast, later):
    cells = "factors = [2]\ndef double(x): return factors[0] * x", Check("doubles"), later
    assert run(limited(fast, notebook_seconds=1), *cells).observations["doubles"].data == RIGHT


def test_a_crash_on_the_private_inputs_is_a_named_mistake(fast):
    result = run(fast, "import os\ndef double(x): return 8 if x == 4 else os._exit(0)", Check("doubles"))
    assert result.observations["doubles"].name == "Python crashed"
    assert "`doubles`" in alarms(result)[0]
