import random
from dataclasses import replace

import numpy as np
import pytest

from binclass import data
from tests.grading.run.notebooks import alarms, errors, job, run, texts

PASSENGERS = str(len(data.load_titanic()))
IMPORTS = "import csv, io, os, pathlib, urllib.request, numpy as np, pandas as pd"


@pytest.mark.parametrize(
    "reading",
    [
        r"pd.read_csv(r'C:\Users\ada\Downloads\titanic.csv')",
        r"pd.read_csv('D:\\week 8\titanic.csv')",
        "pd.read_csv(filepath_or_buffer='/Users/ada/Desktop/Titanic (2).CSV')",
        "pd.read_csv(pathlib.Path.home() / 'data' / 'Copy of titanic.csv')",
        "pd.read_csv('titanic.csv')",
        "pd.read_csv('http://127.0.0.1:1/data/titanic%20copy.csv?raw=true')",
        "pd.read_csv(urllib.request.urlretrieve('http://127.0.0.1:1/titanic.csv', 'saved.txt')[0])",
        "list(csv.DictReader(open('../data/titanic.csv', newline='')))",
        "get_ipython().reset() or open('/content/titanic.csv').readlines()[1:]",
        "pathlib.Path('/content/titanic.csv').read_text().splitlines()[1:]",
        "np.genfromtxt('~/titanic.csv', delimiter=',', usecols=0, skip_header=1)",
    ],
)
def test_a_path_from_elsewhere_gets_the_courses_file_and_a_note(fast, reading):
    result = run(fast, IMPORTS, f"len({reading})")
    assert texts(result)[1] == PASSENGERS
    (note,) = result.notes
    assert "`titanic.csv`" in note.text
    assert not note.attention


def test_a_packed_file_stands_in_for_a_plain_one(fast):
    asked = "'/home/ada/credit_default.csv'"
    result = run(fast, IMPORTS, f"len(pd.read_csv({asked})), len(open({asked}).readlines()) - 1")
    assert texts(result)[1] == "(30000, 30000)"


def test_files_beside_the_notebook_stand_in_too(fast, tmp_path):
    files = {f"{folder}/x.csv": tmp_path / folder for folder in ("train", "test")}
    for path in files.values():
        path.write_text(path.name)
    assert texts(run(fast, "open('C:/data/test/x.csv').read()", files=files)) == ["'test'"]


def test_a_file_that_exists_and_an_unknown_one_are_left_alone(fast):
    result = run(
        fast,
        IMPORTS,
        "pd.DataFrame({'a': [1]}).to_csv('titanic.csv'); len(pd.read_csv('titanic.csv'))",
        "pd.read_csv('titanic_clean.csv')",
        "open('missing/titanic.csv', 'w')",
        "os.chdir('missing')",
    )
    assert (texts(result)[1], errors(result)[2:], result.notes) == ("1", ["FileNotFoundError"] * 3, ())


def test_colab_leftovers_are_harmless(fast):
    result = run(
        fast,
        f"{IMPORTS}, sys; 'google.colab' in sys.modules",
        """
        from google.colab import drive, files, data_table
        from google.colab.patches import cv2_imshow
        drive.mount('/content/drive', force_remount=True)
        os.chdir('/content/drive/MyDrive/titanic')
        data_table.enable_dataframe_formatter()
        files.download('results.csv')
        """,
        "!pip install -q seaborn\n%pip install x\n!{sys.executable} -m pip install x\n!apt-get -y install x",
        "uploaded = files.upload(); len(pd.read_csv(io.BytesIO(uploaded['titanic (1).csv'])))",
        "[len(pd.read_csv(name)) for name in uploaded]",
    )
    assert texts(result) == ["False", "", "", PASSENGERS, f"[{PASSENGERS}]"]
    assert (errors(result), alarms(result)) == ([None] * 5, [])


def test_a_seed_that_the_student_sets_is_respected(fast):
    cell = "import random, numpy as np; random.seed(7); random.random(), np.random.default_rng(7).random()"
    assert texts(run(fast, cell)) == [str((random.Random(7).random(), np.random.default_rng(7).random()))]


def test_another_seed_gives_other_numbers_and_a_file_may_be_given_as_bytes(fast):
    cell = "import random, numpy.random as r; print(random.random(), r.rand(), r.default_rng().random())"
    asked = job(cell, "print(open('a').read())", files={"a": b"given"})
    first, second = (texts(fast.run(replace(asked, seed=seed))) for seed in (0, 1))
    assert len({*first[0].split(), *second[0].split()}) == 6
    assert first[1] == "given"
