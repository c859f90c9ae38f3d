"""Each kind of download is recognised, and each of its files ends with a student or is listed."""

import stat
import zipfile
from datetime import UTC, datetime

import pytest

from autograder.base.errors import CourseError
from autograder.grading.intake import attempts, download
from tests.grading.intake.downloads import (
    attention,
    by_id,
    file_names,
    moodle,
    notebook,
    snapshot,
    take,
    work,
    works,
    write,
    zipped,
)

ADA, BO = notebook("ada"), notebook("bo")
LAYOUTS = {
    "Moodle 4.1": (
        "Ada Lin_11_assignsubmission_file/2_titanic.ipynb",
        "王 小明_12_assignsubmission_file/2_titanic.ipynb",
    ),
    "Moodle 3.1": (
        "Ada Lin_11_assignsubmission_file_/2_titanic.ipynb",
        "Bo_12_assignsubmission_file_/2_titanic.ipynb",
    ),
    "Moodle flat": (
        "Ada Lin_11_assignsubmission_file_2_titanic.ipynb",
        "Bo_12_assignsubmission_file_2_titanic.ipynb",
    ),
    "Moodle blind": (moodle("Participant", 11), moodle("Participant", 12)),
    "Moodle groups": (moodle("Team 1-Ada Lin", 11), moodle("Team 1-Bo", 12)),
    "Canvas": ("linada_11_98765_2_titanic.ipynb", "wubo_LATE_12_98766_2_titanic.ipynb"),
    "Blackboard": (
        "Hw_8_11_attempt_2026-12-01-21-05-33_2_titanic.ipynb",
        "Hw_8_12_attempt_2026-12-01-22-00-00_2_titanic.ipynb",
    ),
    "folder": ("11/2_titanic.ipynb", "12/2_titanic.ipynb"),
    "folder of nbgrader": ("11/hw8/2_titanic.ipynb", "12/hw8/2_titanic.ipynb"),
}
PACKINGS = {
    "zip": lambda folder, files: write(folder / "download.zip", files),
    "unpacked": lambda folder, files: write(folder / "download", files),
    "zip in a folder": lambda folder, files: write(folder / "download", {"submissions.zip": zipped(files)}),
    "zipped again on a Mac": lambda folder, files: write(
        folder / "download.zip",
        {f"submissions/{name}": data for name, data in files.items()}
        | {f"__MACOSX/submissions/._{name}": "x" for name in files},
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_download_is_recognised_however_it_is_packed(course, tmp_path, layout, packing):
    path = PACKINGS[packing](tmp_path / "in", dict(zip(LAYOUTS[layout], (ADA, BO), strict=True)))
    before = snapshot(tmp_path / "in")
    intake = take(course, path)
    assert file_names(intake) == {"11": ["2_titanic.ipynb"], "12": ["2_titanic.ipynb"]}
    assert (course.submitted("11", "hw8") / "2_titanic.ipynb").read_bytes() == ADA
    assert layout.split()[0] in intake.remarks[0]
    assert [(each.time, attention(each)) for each in intake.submissions] == [(None, "")] * 2
    assert snapshot(tmp_path / "in") == before


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_download_of_one_student(course, tmp_path, layout, packing):
    intake = take(course, PACKINGS[packing](tmp_path, {LAYOUTS[layout][0]: ADA}))
    assert works(intake) == {"11": ["ada"]}


def test_a_class_in_a_wrapping_folder_of_any_name(course, tmp_path):
    path = write(tmp_path / "a.zip", {"week 8/ada/2_titanic.ipynb": ADA, "week 8/bo/2_titanic.ipynb": BO})
    assert works(take(course, path)) == {"ada": ["ada"], "bo": ["bo"]}


def test_one_student_with_a_folder_for_each_notebook_is_no_class(course, tmp_path):
    path = write(tmp_path / "in", {"ada/one/1_sigmoid.ipynb": ADA, "ada/two/2_titanic.ipynb": ADA})
    assert list(by_id(take(course, path))) == ["ada"]


def test_a_student_cannot_hand_in_for_another_by_naming_a_folder(course, tmp_path):
    files = {moodle("Ada", 11): ADA, moodle("Bo", 12, moodle("Ada", 11)): BO}
    assert works(take(course, write(tmp_path / "a.zip", files))) == {"11": ["ada"], "12": ["bo"]}


def test_anonymous_canvas_work_and_text_entries(course, tmp_path):
    files = {
        "anon_a1B2c_501_2_titanic-1.ipynb": ADA,
        "LATE_anon_Zz9Yx_502_hw.ipynb": BO,
        "wucy_13_text.html": "<p>",
    }
    intake = take(course, write(tmp_path / "a.zip", files))
    assert file_names(intake) == {
        "13": ["text.html"],
        "anon_Zz9Yx": ["hw.ipynb"],
        "anon_a1B2c": ["2_titanic-1.ipynb"],
    }
    assert "late" in by_id(intake)["anon_Zz9Yx"].notes[0].text


def test_a_students_own_numbers_are_not_taken_for_canvas(course, tmp_path):
    files = {"ada_812345_2_titanic.ipynb": notebook("ada", "Ada", "812345")}
    [submission] = take(course, write(tmp_path / "in", files)).submissions
    assert (submission.accounts, submission.files[0].name) == ([], "ada_812345_2_titanic.ipynb")


def test_dated_file_names_in_students_folders_are_not_taken_for_canvas(course, tmp_path):
    files = {"ada/hw_1130_900_a.ipynb": ADA, "ada/hw_1201_1000_a.ipynb": ADA, "bo/2_titanic.ipynb": BO}
    assert list(by_id(take(course, write(tmp_path / "in", files)))) == ["ada", "bo"]


def blackboard(user, time, content, zone="CST"):
    stem, clock = f"Hw_8_{user}_attempt_2026-12-01-{time}", datetime.strptime(time, "%H-%M-%S")
    receipt = f"Name: Ada Lin ({user})\nAssignment: Hw_8\n"
    receipt += f"Date Submitted: Tuesday, December 1, 2026 {clock:%I:%M:%S %p} {zone}\n"
    return {f"{stem}.txt": receipt, f"{stem}_2_titanic.ipynb": content}


def test_blackboard_attempts_names_and_user_names_with_underscores(course, tmp_path):
    files = blackboard("a_lin", "21-05-33", BO) | blackboard("a_lin", "09-00-00", ADA)
    [submission] = take(course, write(tmp_path / "a.zip", files)).submissions
    assert (submission.student_id, submission.name) == ("a_lin", "Ada Lin")
    assert work(submission.files[:1]) == ["bo"]
    assert work(submission.earlier[0][:1]) == ["ada"]


@pytest.mark.parametrize(
    ("zone", "hour"), [("CST", 13), ("UTC", 21), ("EST", None), ("GMT+09:00", None), ("", None)]
)
def test_blackboards_time_counts_only_when_its_zone_is_sure(course, tmp_path, zone, hour):
    write(course.workdir, {"deadlines.toml": 'timezone = "Asia/Taipei"\n[hw8]\ndue = 2026-12-01'})
    [submission] = take(
        course, write(tmp_path / "a.zip", blackboard("alin", "21-05-33", ADA, zone))
    ).submissions
    assert submission.time == (hour and datetime(2026, 12, 1, hour, 5, 33, tzinfo=UTC))


def test_inner_zips_are_opened_but_a_zip_of_data_stays_whole(course, tmp_path):
    inner = zipped(
        {
            "hw/2_titanic.ipynb": ADA,
            "hw/data.zip": zipped({"a.csv": "1"}),
            "__MACOSX/hw/._2_titanic.ipynb": "x",
        }
    )
    intake = take(
        course, write(tmp_path / "a.zip", {moodle("Ada", 11, "hw.zip"): zipped({"again.zip": inner})})
    )
    assert file_names(intake) == {
        "11": ["hw.zip/again.zip/hw/2_titanic.ipynb", "hw.zip/again.zip/hw/data.zip"]
    }


def test_no_file_vanishes(course, tmp_path):
    files = {
        moodle("Ada", 11): ADA,
        moodle("Ada", 11, ".ipynb_checkpoints/2_titanic-checkpoint.ipynb"): BO,
        "Bo_12_assignsubmission_onlinetext/onlinetext.html": "See my Colab link",
        "notes.txt": "x",
        "handout.ipynb": notebook(),
        "scans/page.pdf": "x",
    }
    intake = take(course, write(tmp_path / "a.zip", files))
    assert file_names(intake) == {"11": ["2_titanic.ipynb"], "12": ["onlinetext.html"]}
    assert {each.partition(":")[0] for each in intake.unowned} == {
        "notes.txt",
        "handout.ipynb",
        "scans/page.pdf",
        ".ipynb_checkpoints",
    }
    assert take(course).unowned == intake.unowned


def test_other_assignments_in_nbgraders_layout_are_left_alone(course, tmp_path):
    files = {
        "ada/hw8/2_titanic.ipynb": ADA,
        "ada/lab1/from_scratch.ipynb": ADA,
        "bo/lab1/from_scratch.ipynb": BO,
    }
    intake = take(course, write(tmp_path / "in", files))
    assert file_names(intake) == {"ada": ["2_titanic.ipynb"]}
    assert [each.partition(":")[0] for each in intake.unowned] == ["*/lab1/"]


def test_an_empty_folder_still_gets_a_row(course, tmp_path):
    path = write(tmp_path / "in", {"ada/2_titanic.ipynb": ADA})
    (path / "bo").mkdir()
    assert file_names(take(course, path))["bo"] == []


def unflagged(names, encoding):
    """A zip whose names are in this encoding, with no flag to say so."""
    raw = {
        name.encode(encoding): str(number).ljust(len(name.encode(encoding)), "#")
        for number, name in enumerate(names)
    }
    content = zipped(
        {
            f"{stand_in}_{number}_assignsubmission_file/a.ipynb": ADA
            for number, stand_in in enumerate(raw.values())
        }
    )
    for name, stand_in in raw.items():
        content = content.replace(stand_in.encode() + b"_", name + b"_")
    return content


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["王小明", "José Müller"]),
        ("utf-8", ["Zoë"]),
        ("cp950", ["王小明", "許功蓋", "陳怡君"]),
        ("gbk", ["张伟", "刘洋", "陈静", "李娜", "王小明", "赵国强", "杨文华", "周建平"]),
    ],
)
def test_names_in_a_zip_without_the_utf8_flag(course, tmp_path, encoding, names):
    (tmp_path / "a.zip").write_bytes(unflagged(names, encoding))
    assert [each.name for each in take(course, tmp_path / "a.zip").submissions] == names


@pytest.mark.parametrize(
    "name",
    ["../out.ipynb", "/out.ipynb", "C:\\out.ipynb", moodle("Ada", 11, "../../out.ipynb"), "..\\out.ipynb"],
)
def test_an_entry_that_points_outside_is_refused(course, tmp_path, name):
    intake = take(course, write(tmp_path / "a.zip", {moodle("Ada", 11): ADA, name: BO}))
    assert works(intake) == {"11": ["ada"]}
    assert intake.unowned == [f"{name}: It points outside its folder."]
    assert not list(tmp_path.rglob("out.ipynb"))


def test_links_are_not_followed(course, tmp_path):
    link = zipfile.ZipInfo("1_sigmoid.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    path = write(tmp_path / "in", {"ada/2_titanic.ipynb": ADA, "ada/more.zip": zipped({link: "../a.ipynb"})})
    (path / "ada/solutions").symlink_to(course.source("hw8"))
    intake = take(course, path)
    assert works(intake) == {"ada": ["ada"]}
    assert attention(intake.submissions[0]).count("is a link") == 2


def test_a_damaged_member_or_inner_zip_costs_only_that_file(course, tmp_path):
    files = {
        moodle("Ada", 11): ADA,
        moodle("Bo", 12): BO,
        moodle("Cy", 13, "a.zip"): zipped({"a.ipynb": BO})[:-30],
    }
    content = bytearray(zipped(files))
    content[100] ^= 0xFF
    (tmp_path / "a.zip").write_bytes(content)
    for _ in range(2):
        intake = take(course, tmp_path / "a.zip")
        assert works(intake) == {"11": [], "12": ["bo"], "13": []}
        assert "damaged in its zip" in attention(by_id(intake)["11"])
        assert "cut short" in attention(by_id(intake)["13"])


def test_limits_cost_only_the_student_who_passes_them(course, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 5000)
    monkeypatch.setattr(download, "INNER_ZIP_LIMIT", (100, 10_000))
    monkeypatch.setattr(attempts, "MAX_FILES", 2)
    deep = zipped({"a.ipynb": BO})
    for _ in range(download.MAX_NESTING):
        deep = zipped({"a.zip": deep})
    files = {
        "ada/2_titanic.ipynb": ADA,
        "big/2_titanic.ipynb": " " * 5001,
        "bomb/a.zip": zipped({f"{number}.ipynb": " " * 4000 for number in range(3)}),
        "deep/a.zip": deep,
        "many/z.ipynb": BO,
    } | {f"many/{number}.csv": "1" for number in range(30)}
    found = by_id(take(course, write(tmp_path / "a.zip", files)))
    assert not attention(found["ada"])
    for student, cause in {
        "big": "is over",
        "bomb": "unpacks to over",
        "deep": "nested",
        "many": "and 28 more",
    }.items():
        assert cause in attention(found[student])
    assert [file.name for file in found["many"].files] == ["0.csv", "z.ipynb"]


def test_names_that_a_disk_would_confuse_are_all_kept(course, tmp_path):
    names = [
        "a.ipynb",
        "A.ipynb",
        "a.ipynb/b.ipynb",
        "what?.ipynb",
        "nul.ipynb",
        "x" * 300 + "1.ipynb",
        "x" * 300 + "2.ipynb",
    ]
    [submission] = take(
        course, write(tmp_path / "a.zip", {moodle("Ada", 11, name): notebook(name) for name in names})
    ).submissions
    assert sorted(work(submission.files)) == sorted(names)
    assert len({file.name.lower() for file in submission.files}) == len(names)
    assert take(course).submissions == (submission,)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", zipped({moodle("Ada", 11): ADA})[:-30], "cut short"),
        ("a.rar", b"Rar!", "not a zip"),
        ("a.zip", zipped({}), "holds no work"),
        ("a.zip", zipped({"grades.csv": "1"}), "holds no work for hw8. It has grades.csv"),
        (
            "a.zip",
            zipped({moodle("A", number, "from_scratch.ipynb"): ADA for number in (1, 2)}),
            "course grade lab1",
        ),
        ("a.zip", None, "does not exist"),
    ],
    ids=range(6),
)
def test_a_wrong_path_is_an_error_that_names_the_cause(course, tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(CourseError, match=cause):
        take(course, tmp_path / name)
    assert not (course.workdir / "submitted").exists()
