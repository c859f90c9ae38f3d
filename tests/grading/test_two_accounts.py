"""The exchange, used by students who have accounts of their own on this machine."""

import multiprocessing
import os
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from nbgrader.auth import Authenticator
from nbgrader.exchange.default import ExchangeSubmit

from autograder.core.course import QUIET
from autograder.core.exchange import release_assignment
from autograder.grading.export import export
from tests.grading.conftest import Instructor
from tests.grading.intake.downloads import write
from tests.small_course import RIGHT, WRONG, SmallCourse

pwd = pytest.importorskip("pwd")
pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="Only root can act as other accounts.")
ONE, OTHER = [each for each in pwd.getpwall() if each.pw_uid][:2]
NO_ACCOUNT = 54_321


class Hub(Instructor):
    def submit(self, uid, student_id, answers):
        """With nbgrader's own class, in a process of that account."""
        home = self.course.root.parent / "home"
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(self.small.hand_in("any", answers), home / "ps1")
        os.chown(home, uid, uid)
        config = self.course.config
        settings = {"assignment_dir": str(home), "cache": str(home / "cache"), "log": QUIET, "config": config}
        directory = self.course.directory("ps1", student_id)
        before = set(self.inbound.iterdir())
        as_user(
            uid,
            ExchangeSubmit(coursedir=directory, authenticator=Authenticator(config=config), **settings).start,
        )
        [folder] = set(self.inbound.iterdir()) - before
        return folder

    @property
    def inbound(self):
        return self.course.root.parent / "exchange" / "stats" / "inbound"

    def results(self):
        return {each.student_id: each for each in self.grade(None).after.students}

    def set_due(self, moment):
        write(
            self.course.workdir,
            {"deadlines.toml": f'percent_per_day = 10\n[ps1]\ndue = "{moment.isoformat()}"'},
        )

    def published(self):
        return [path.read_text() for path in self.inbound.parent.glob("feedback/*.html")]


def as_user(uid, action):
    def act():
        os.setgid(uid)
        os.setuid(uid)
        action()

    process = multiprocessing.get_context("fork").Process(target=act)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.fixture
def hub(runner):
    with tempfile.TemporaryDirectory() as name:  # Other accounts cannot enter pytest's folders.
        (folder := Path(name)).chmod(0o755)
        (folder / "exchange").mkdir()
        (folder / "exchange").chmod(0o777)
        hub = Hub(SmallCourse.create(folder, f"c.Exchange.root = {str(folder / 'exchange')!r}"), runner)
        shutil.copytree(hub.small.hand_in("any", {}), hub.course.workdir / "release" / "ps1")
        release_assignment(hub.course, "ps1")
        yield hub


def test_a_folder_that_changes_after_it_was_taken_in_does_not_keep_its_time(hub):
    folder = hub.submit(ONE.pw_uid, ONE.pw_name, WRONG)
    assert hub.results()[ONE.pw_name].hold == ""
    hub.set_due(datetime.now(UTC))
    better, path = (hub.small.hand_in("any") / "averages.ipynb").read_bytes(), folder / "averages.ipynb"
    as_user(ONE.pw_uid, lambda: (path.write_bytes(better), os.utime(path, (0, 0))))
    student = hub.results()[ONE.pw_name]
    assert (student.auto_score, student.status) == (5, "needs-attention")
    assert [(each.auto_score, each.is_late) for each in student.attempts] == [(5, False), (11, True)]


def test_a_folder_with_an_early_name_has_the_time_of_its_files_and_is_judged_once(hub):
    honest, forged = (
        hub.submit(ONE.pw_uid, ONE.pw_name, RIGHT),
        hub.submit(OTHER.pw_uid, OTHER.pw_name, RIGHT),
    )
    early = forged.with_name(f"{OTHER.pw_name}+ps1+2020-12-01 10:00:00.000000 UTC")
    as_user(OTHER.pw_uid, lambda: forged.rename(early))
    hub.set_due(datetime.now(UTC) - timedelta(hours=1))
    first = hub.results()
    assert (first[ONE.pw_name].hold, "files were written" in first[OTHER.pw_name].hold) == ("", True)
    assert [each.late_penalty for each in first.values()] == [1.6, 1.6]
    for path in (honest, *honest.iterdir()):  # As a move to another machine would.
        os.chown(path, NO_ACCOUNT, NO_ACCOUNT)
    assert hub.results() == first


@pytest.mark.parametrize("uids", [(ONE.pw_uid, OTHER.pw_uid), (NO_ACCOUNT, NO_ACCOUNT + 1)])
def test_work_under_anothers_id_never_replaces_theirs_and_is_held(hub, uids):
    victim, forger = ONE.pw_name, OTHER.pw_name
    hub.submit(uids[0], victim, RIGHT)
    hub.submit(uids[1], forger, WRONG)
    hub.submit(uids[1], victim, {})
    results = hub.results()
    assert (results[victim].auto_score, results[victim].gets_feedback, results[forger].hold) == (
        11,
        False,
        "",
    )
    assert (forger in results[victim].hold, "no account here" in results[victim].hold) == (
        True,
        NO_ACCOUNT in uids,
    )
    hub.run("decide", victim, "--dismiss")
    export(hub.course, "ps1")
    assert (hub.row(victim, "status", "auto_score"), len(hub.published())) == (("needs-marking", "11"), 4)


def test_feedback_on_reassigned_work_does_not_go_to_its_sender(hub):
    hub.submit(ONE.pw_uid, ONE.pw_name, RIGHT)
    hub.results()
    export(hub.course, "ps1")
    assert len(hub.published()) == 2
    hub.run("reassign", ONE.pw_name, "owner")
    export(hub.course, "ps1")
    assert (hub.totals(), hub.published()) == ({"owner": "11"}, [])
