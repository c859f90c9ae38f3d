import re
from itertools import pairwise

import pytest

from binclass.exercises import ANSWERS

SOLUTION = re.compile(
    r"<details><summary>Solution</summary>\n\n```python\n(.+?)\n```\n.*?</details>", re.DOTALL
)


def shown(outputs):
    return "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)


def test_each_exercise_is_open_at_first_and_its_folded_solution_passes(lecture):
    """An exercise is four cells: the task, the cell to fill in, its check, and the folded solution."""
    checks = [place for place, cell in enumerate(lecture.cells) if "check_exercise(" in cell.source]
    assert 2 <= len(checks) <= 4
    for place in checks:
        check = lecture.cells[place]
        assert "not attempted" in shown(check.outputs)
        lecture.run(SOLUTION.search(lecture.cells[place + 1].source)[1])
        assert ": passed" in shown(lecture.run(check.source))


def slips_of(check):
    return [slip["name"] for slip in ANSWERS[re.search(r"Exercise \d+\.\d", check.source)[0]]["slips"]]


def names_slips(slips):
    """The test that a check names each slip: a piece of a solution, what replaces it, and the slip's name."""

    @pytest.mark.parametrize(("right", "wrong", "name"), slips, ids=[name for *_, name in slips])
    def test(lecture, right, wrong, name):
        ((check, solution),) = [
            (before.source, found[1])
            for before, cell in pairwise(lecture.cells)
            if (found := SOLUTION.search(cell.source)) and right in found[1] and name in slips_of(before)
        ]
        lecture.run(solution.replace(right, wrong))
        assert name.lower() in shown(lecture.run(check)).lower()

    return test
