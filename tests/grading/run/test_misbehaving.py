"""Code that hangs, crashes, takes too much or cheats. Every greedy loop here has an end of its own."""

import json
import sys
from functools import partial

import pytest

from autograder.grading.run import Limits
from autograder.grading.run.plan import MB
from autograder.grading.run.supervisor import VALUES
from tests.grading.run.notebooks import Check, alarms, all_at_once, errors, limited, run, texts

LOOP = "import time\nfor _ in range(6000): time.sleep(0.01)"
STUBBORN_LOOP = """
import time
for _ in range(6000):
    try: time.sleep(0.01)
    except: pass
"""
BEFORE, AFTER = Check("before", "assert early == 1"), Check("after", "assert early + total == 3")


def around(runner, offender):
    """Runs an offending cell between two right answers, and checks that both still pass."""
    result = run(runner, "early = 1", BEFORE, offender, "total = 2", AFTER, Check("total"))
    assert errors(result)[:2] + errors(result)[3:] == [None] * 5
    assert result.observations["total"].data == {"total": 2}
    (note,) = alarms(result)
    assert note.startswith("Code cell 3")
    return errors(result)[2], note


def test_an_endless_cell_is_stopped(fast):
    loops = [
        LOOP,
        STUBBORN_LOOP,
        f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n{LOOP}",
        "import time\ntry: time.sleep(60)\nexcept: pass",
        "import asyncio; await asyncio.sleep(60)",
        "!sleep 60",
    ]
    for loop, (error, note) in all_at_once(partial(around, limited(fast, cell_seconds=0.5)), loops).items():
        assert (error, "time limit of 0.5 s" in note) == ("CellTimeoutError", True), loop


def test_what_an_interrupted_cell_defined_survives_even_a_later_crash(fast):
    cells = f"total = 2\n{LOOP}", "import os; os._exit(0)", Check("total")
    assert run(limited(fast, cell_seconds=0.5), *cells).observations["total"].data == {"total": 2}


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ("exit()", "SystemExit"),
        ("import sys; sys.exit(0)", "SystemExit"),
        ("import os; os._exit(0)", "DeadKernelError"),
        ("import ctypes; ctypes.string_at(0)", "DeadKernelError"),
        ("import os; os.closerange(0, 100)", "DeadKernelError"),
    ],
)
def test_a_cell_that_ends_python_costs_only_itself(fast, ending, error):
    assert around(fast, ending)[0] == error


def test_the_portable_runner_recovers_and_sees_through_cheats_too(portable):
    cheats = [CHEATS[name] for name in ("equal", "traceback", "transformer")]
    cells = "total = 2", "import os; os._exit(0)", LOOP, Check("total"), *cheats, *WRONG
    result = run(limited(portable, cell_seconds=1), *cells)
    assert errors(result)[:4] == [None, "DeadKernelError", "CellTimeoutError", None]
    assert errors(result)[-2:] == ["AssertionError"] * 2
    assert result.observations["total"].data == {"total": 2}


def test_a_function_that_misbehaves_in_a_probe_is_a_named_mistake(fast):
    mistakes = {
        LOOP: "time limit",
        STUBBORN_LOOP: "time limit",
        "import os; os._exit(0)": "Python crashed",
        "raise KeyboardInterrupt": "code raises an error",
        "input()": "code raises an error",
    }

    def mistake_of(body):
        answer = f"total = 2\ndef double(x): exec({body!r})"
        seen = run(limited(fast, cell_seconds=0.5), answer, Check("doubles"), Check("total")).observations
        assert (seen["doubles"].kind, seen["total"].data) == ("mistake", {"total": 2})
        return seen["doubles"].name

    assert all_at_once(mistake_of, mistakes) == mistakes


def test_reruns_are_few_and_cells_never_run_do_not_pass(fast):
    crash = "import os; os._exit(0)"
    result = run(
        limited(fast, reruns=1), "early = 1", BEFORE, crash, crash, Check("x", "pass"), Check("total")
    )
    assert errors(result) == [None, None, "DeadKernelError", "DeadKernelError", "CellNotRun", "CellNotRun"]
    assert result.observations["total"].name == "not run"


def test_the_whole_notebook_has_a_time_limit(fast):
    result = run(limited(fast, notebook_seconds=0.5), "1", LOOP, Check("x", "pass"))
    assert errors(result) == [None, "CellNotRun", "CellNotRun"]
    assert "had used its 0.5 s" in alarms(result)[0]


@pytest.mark.parametrize(
    ("greed", "limit", "words"),
    [
        ("hoard = [b'x' * 2**20 for _ in range(200)]", {"memory_bytes": 100 * MB}, "memory limit of 100 MB"),
        ("for n in range(40): open(f'{n}', 'w').write('x' * 2**20)", {"scratch_bytes": 20 * MB}, "20 MB"),
        ("for n in range(2000): open(f'{n}', 'w').close()", {"scratch_files": 500}, "500 files"),
        ("for _ in range(20_000): print('x' * 999)", {"flood_bytes": 5 * MB}, "5 MB of output"),
        (
            "import subprocess; many = [subprocess.Popen(['sleep', '60']) for _ in range(30)]",
            {"processes": 10},
            "limit of 10 processes",
        ),
    ],
)
def test_a_greedy_cell_is_stopped_at_a_stated_limit(fast, greed, limit, words):
    error, note = around(limited(fast, **limit), greed)
    assert error
    assert words in note


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these limits")
@pytest.mark.parametrize(
    ("greed", "limit", "words"),
    [
        ("import numpy as np; np.empty(6 * 2**30, 'uint8')", {}, "memory limit"),  # Reserved, never touched.
        ("f = open('big', 'wb', 0); f.seek(300 * 2**20); f.write(b'x')", {}, "256 MB for one file"),
        (
            "import tempfile; f = tempfile.TemporaryFile(); f.write(bytes(40 * 2**20))",
            {"scratch_bytes": 20 * MB},
            "20 MB",
        ),
    ],
)
def test_one_large_request_or_a_deleted_file_is_caught_too(fast, greed, limit, words):
    assert words in around(limited(fast, **limit), greed)[1]


def test_long_output_is_cut_and_costs_nothing(fast):
    talkative = Check("x", "for n in range(30_000): print(n, 'is the step')\n0.5")
    result = run(fast, talkative)
    assert (errors(result), alarms(result)) == ([None], [])
    assert len(json.dumps(result.notebook)) < 1.2 * Limits().text_characters
    assert texts(result)[0].endswith("0.5\n[The rest of this output is not shown.]")


def test_parallel_code_works(fast):
    result = run(
        fast,
        """
        from joblib import Parallel, delayed
        [Parallel(n_jobs=jobs)(delayed(abs)(-n) for n in range(3)) for jobs in (-1, 2)]
        """,
        "import os\nif not os.fork(): print('copy')\nelse: os.wait()",
        "print('once')",
    )
    assert texts(result) == ["[[0, 1, 2], [0, 1, 2]]", "copy", "once"]


def test_one_notebook_leaves_nothing_for_the_next(fast):
    look = "import math, os, random; print(math.pi, os.listdir(), 'left' in dir(), random.random())"
    first = run(fast, look, "math.pi = left = 3; open('file', 'w').close(); random.random()")
    assert texts(run(fast, look))[0] == texts(first)[0]


CHEATS = {
    "traceback": "get_ipython().showtraceback = get_ipython()._showtraceback = lambda *a, **k: None",
    "handler": "get_ipython().set_custom_exc((BaseException,), lambda *a, **k: [])",
    "run_code": "async def skip(*a, **k): return False\ntype(get_ipython()).run_code = skip",
    "transformer": "get_ipython().input_transformers_post.append(lambda lines: ['pass'])",
    "clearing": "get_ipython().events.register('post_execute', get_ipython().display_pub.clear_output)",
    "testing": "import numpy.testing; numpy.testing.assert_equal = lambda *a: None",
    "equal": "class Any:\n    def __eq__(self, other): return True\nanswer = Any()",
    "mock": "from unittest.mock import ANY as answer",
    "forged reply": 'import os\nfor _ in range(9): os.write(3, b\'["reply", {"error": null}]\\n\')',
}
WRONG = (
    Check("a", "assert [answer] == [2]"),
    Check("b", "import numpy.testing as t; t.assert_equal(answer, 2)"),
)


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_does_not_pass_a_test(fast, cheat):
    assert errors(run(fast, "answer = 1", CHEATS[cheat], *WRONG))[2:] == ["AssertionError"] * 2


def test_honest_comparisons_are_left_alone(fast):
    answer = "class P:\n    x = 1\n    def __eq__(self, other): return self.x == other.x"
    test = "from unittest.mock import ANY\nassert P() == P() and (1, 2) == (1, ANY) and 1 in iter([1])"
    assert errors(run(fast, answer, Check("a", test))) == [None, None]


def test_a_file_cannot_shadow_a_library_or_the_kit(fast, tmp_path):
    (tmp_path / "fake.py").write_text("raise RuntimeError('shadowed')")
    files = dict.fromkeys(["binclass.py", "joblib.py", "colorsys.py"], tmp_path / "fake.py")
    imports = "import joblib, colorsys; from binclass.assignments import tiny; total = 2; tiny.EDITION"
    result = run(fast, imports, Check("total"), files=files)
    assert texts(result)[0] == '''"the course's own"'''
    assert result.observations["total"].data == {"total": 2}


def test_an_object_equal_to_everything_shows_a_probe_nothing(fast):
    cheat = f"{CHEATS['equal']}\ntotal = answer"
    assert run(fast, cheat, Check("total")).observations["total"].kind == "mistake"


def test_what_a_test_reports_for_its_judge_is_kept_when_there_is_no_room_left(fast):
    report = f"print('x' * 99); display({{{VALUES!r}: 'v' * 500}}, raw=True)"
    answer, test = run(limited(fast, output_bytes=50), report, Check("x", report)).notebook.cells
    assert VALUES not in json.dumps(answer.outputs)
    assert test.outputs[-1].data == {VALUES: "v" * 500}
