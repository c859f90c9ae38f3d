"""Confined or refused, and the same scores, on every system. The workflow runs this on macOS and Windows."""

import re
import signal
import sys
from dataclasses import replace
from functools import partial

import pytest

from autograder.base.errors import CourseError
from autograder.grading import grader
from autograder.grading.judge import checks
from autograder.grading.run import Limits, open_runner
from autograder.grading.run.confine import LAYERS
from tests import commands
from tests.grading.kept_course import KeptCourse
from tests.grading.run.notebooks import Check, errors, limited, run, texts

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for another system")
ALL_THREE = "read the work folder, write outside its own folder and use the network"


def trial(workdir, **options):
    with open_runner(None, "none", Limits(), private=[workdir], **options) as opened:
        return opened.require_confinement(workdir)


def test_this_system_confines_a_notebook_or_else_is_windows_and_refuses(portable, tmp_path):
    if sys.platform == "win32":
        with pytest.raises(CourseError, match=f"{ALL_THREE}.*WSL 2.*--unconfined"):
            portable.require_confinement(tmp_path / "work")
    else:
        assert portable.require_confinement(tmp_path / "work") == ""
    assert not list(tmp_path.iterdir())


def test_a_loop_is_interrupted_even_without_signals_and_keeps_what_it_defined(portable):
    unsignalled = replace(portable, plan=replace(portable.plan, has_signals=False))
    result = run(limited(unsignalled, cell_seconds=1), "total = 2\nwhile True: pass", "total", Check("total"))
    assert (errors(result), texts(result)[1]) == (["CellTimeoutError", None, None], "2")


def test_a_judge_has_a_time_limit_where_nothing_forks_with_a_timer_or_without(tmp_path, monkeypatch):
    monkeypatch.setattr(grader, "CAN_FORK", False)
    monkeypatch.setattr(checks, "JUDGE_SECONDS", 0.3)
    kept = KeptCourse.create(tmp_path, students=["wrong"])
    kept.edit("autograder/assignments/sums/adding.py", 'raise Mistake("wrong total"', "while True: pass  #")
    with kept.opened() as grade:
        with_timer = grade()
        monkeypatch.delattr(signal, "setitimer", raising=False)
        without = grade()  # A fault is judged again, from the kept run.
    for work in (with_timer, without):
        status, marks, *_ = work.results["wrong"]
        assert (status, [mark.points for mark in marks]) == ("needs-attention", [0, 0, None, 0])
        assert "total" in work.judged


@on_linux
@pytest.mark.parametrize(
    ("without", "could"),
    [
        (LAYERS, ALL_THREE),
        (["namespaces", "landlock"], "read the work folder and write outside its own folder"),
        (["namespaces", "seccomp"], "use the network"),
    ],
)
def test_a_linux_that_lacks_a_layer_is_refused_for_what_the_trial_achieved(tmp_path, without, could):
    with pytest.raises(CourseError, match=f"could {could}\\. .*Landlock.*--unconfined"):
        trial(tmp_path / "new" / "work", without=without)
    assert not list(tmp_path.iterdir())


@on_linux
def test_the_command_runs_no_students_code_unconfined_until_it_is_told_to(small, tmp_path, monkeypatch):
    monkeypatch.setattr("autograder.grading.run.open_runner", partial(open_runner, without=LAYERS))
    course, trace = small.course, tmp_path / "trace"
    small.hand_in("ada", {"rows_answer": f"open({str(trace)!r}, 'w')"})
    assert "--unconfined" in commands.call(course, "grade", "ps1", small.download, status=1)
    assert not trace.exists() and not list(course.workdir.rglob("*.ipynb"))
    commands.call(course, "grade", "ps1", small.download, "--unconfined")
    assert trace.exists() and ALL_THREE in (course.out("ps1") / "report.html").read_text()


@on_linux
@pytest.mark.parametrize("without", [[], ["namespaces"]])
def test_a_new_work_folder_among_the_libraries_is_closed_too(tmp_path, monkeypatch, without):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert trial(tmp_path / "work", without=without) == ""


@on_linux
def test_sandbox_exec_gets_a_profile_that_denies_by_default_and_is_not_taken_on_trust(tmp_path, monkeypatch):
    program, log = tmp_path / "sandbox-exec", tmp_path / "arguments"
    program.write_text(
        f"""#!/bin/sh
        printf '%s\\0' "$@" > {log}
        while [ "$1" = -D ] || [ "$1" = -p ]; do shift 2; done
        exec "$@"
        """
    )
    program.chmod(0o755)
    monkeypatch.setattr("autograder.grading.run.SANDBOX_EXEC", str(program))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    workdir = tmp_path / 'a "work") folder'
    assert ALL_THREE in trial(workdir, portable=True, without=LAYERS, unconfined=True)
    arguments = log.read_text().split("\0")
    paths = dict(each.split("=", 1) for each in arguments if re.match(r"P\d+=", each))
    profile = arguments[arguments.index("-p") + 1]
    rules = re.findall(r'\((allow|deny) (\S+).*\(subpath \(param "(\w+)"', profile)
    reading = [(paths[name], verb) for verb, action, name in rules if action == "file-read-data"]
    assert profile.startswith("(version 1)\n(deny default)\n") and profile.count("(") == profile.count(")")
    assert reading.index((str(tmp_path), "allow")) < reading.index((str(workdir), "deny"))
    assert {paths[name] for _, action, name in rules if action != "file-read-data"} == {reading[-1][0]}
    assert "/course-" in reading[-1][0] and "outbound" not in profile
