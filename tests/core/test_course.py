import os

import pytest
from sqlalchemy import create_engine

from autograder.core.course import Course
from tests.paths import ROOT

CONFIG = """
from pathlib import Path
from autograder.core.layout import default_workdir, use_workdir
use_workdir(c, Path(__file__).parent, default_workdir(Path(__file__).parent))
"""


@pytest.mark.parametrize("name", ["why?", "100%", "a%20b", "#1", "[2025] *", "a@b:c", "成績 {x}"])
def test_the_gradebook_is_in_the_work_folder_whatever_its_name(tmp_path, name):
    (tmp_path / "nbgrader_config.py").write_text(CONFIG)
    environment = dict(os.environ)
    course = Course.load(tmp_path, tmp_path / name)
    course.workdir.mkdir()
    engine = create_engine(course.database_url)
    engine.connect().close()
    engine.dispose()
    assert list(course.workdir.iterdir()) == [course.database]
    assert course.config.CourseDirectory.db_url == course.sources.db_url == course.database_url
    assert (course.own_database, dict(os.environ)) == (None, environment)


def test_a_configuration_may_import_a_module_beside_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "so that the path is put back")
    (tmp_path / "settings_of_this_term.py").write_text("NAME = 'stats'")
    config = "from settings_of_this_term import NAME\nc.CourseDirectory.course_id = NAME"
    (tmp_path / "nbgrader_config.py").write_text(config)
    assert Course.load(tmp_path).course_id == "stats"


def configured(folder, text, name="nbgrader_config.py"):
    (folder / name).write_text(text)
    return Course.load(folder)


def test_a_json_file_and_former_names_are_read(tmp_path):
    configured(tmp_path, '{"Execute": {"timeout": 7}}', "nbgrader_config.json")
    course = configured(tmp_path, "c.Exchange.course_id = 'old'\nc.NbGrader.source_directory = 'master'")
    assert (course.cell_timeout, course.course_id) == (7, "old")
    assert course.source("ps1") == tmp_path / "master" / "ps1"


@pytest.mark.parametrize(("setting", "seconds"), [("None", 3600), ("-1", 3600), ("90", 90)])
def test_nbgraders_time_limit_is_used(tmp_path, setting, seconds):
    assert configured(tmp_path, f"c.ExecutePreprocessor.timeout = {setting}").cell_timeout == seconds


def test_a_setting_that_is_not_followed_is_named(tmp_path):
    text = "c.Autograde.autograde_preprocessors.append('mine.Step')\nc.Execute.kernel_name = 'python3'"
    (remark,) = configured(tmp_path, text).remarks
    assert remark.endswith(": Autograde.autograde_preprocessors.")
    assert Course.load(ROOT, tmp_path / "work").remarks == []
