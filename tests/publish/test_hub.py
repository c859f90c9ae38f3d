"""The edition's `hub/`. tests/browser/test_week.py installs it, and uses it in JupyterLab."""

import tomllib

from autograder.core.course import read_config
from tests.publish.courses import run


def set_exchange(course, folder):
    with (course.root / "nbgrader_config.py").open("a") as settings:
        settings.write(f"c.Exchange.root = {str(folder)!r}\nc.Exchange.cache = '/the/instructors/own'\n")


def test_an_exchange_that_students_cannot_reach_is_not_published(course, students):
    set_exchange(course, course.workdir / "exchange")
    assert "pip install" not in run("publish", students) and not (students / "hub").exists()


def test_the_hub_gets_nbgrader_and_only_the_settings_that_students_share(course, students, tmp_path):
    (exchange := tmp_path / "it's shared").mkdir(mode=0o755)
    set_exchange(course, exchange)
    said = run("publish", students)
    assert "pip install" in said and "chmod" in said
    exchange.chmod(0o1777)
    assert "chmod" not in run("publish", students)
    (needed,) = tomllib.loads((students / "hub/pyproject.toml").read_text())["project"]["dependencies"]
    assert needed.startswith("nbgrader>=")
    assert read_config(students / "hub").Exchange == {"root": str(exchange)}
