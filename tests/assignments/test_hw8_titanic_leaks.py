"""Leakage that only a replay of the student's cells can show, and sound answers that a replay must pass."""

import nbformat
import pytest

from autograder.core import cells
from autograder.core.model import Job
from autograder.demo.students import Approach, edited
from autograder.grading.run import Limits, open_runner
from tests.assignments.titanic import SPLIT, titanic_solver
from tests.paths import ROOT
from tests.solving import mistakes

pytestmark = pytest.mark.full
OUTCOMES, LEARNT = "features use the test outcomes", "features learnt from the test rows"
EACH_OTHER, CODES = "test rows prepared from each other", "categories coded separately"
TITLE = r"{0}.Name.str.extract(r' (\w+)\.')[0]"
SURNAME = "titanic.Name.str.split(',').str[0]"
BY_SURVIVAL = "titanic['Age'] = titanic.Age.fillna(titanic.groupby('Survived').Age.transform('mean'))"
SPLITS = {
    "stratified": f"train, test = train_test_split(titanic, {SPLIT})",
    "seed 42": "train, test = train_test_split(titanic, test_size=0.2, random_state=42)",
    "unseeded": "train, test = train_test_split(titanic, test_size=0.1, stratify=titanic.Survived)",
    "by positions": "strata = titanic.Sex + titanic.Survived.astype(str)\n"
    "first, second = train_test_split(np.arange(len(titanic)), stratify=strata, random_state=1)\n"
    "train, test = (titanic.iloc[rows].reset_index(drop=True) for rows in (first, second))",
    "by groups": "test = titanic.groupby('Survived').sample(frac=0.3, random_state=np.random.default_rng())\n"
    "train = titanic.drop(test.index)",
}


@pytest.fixture(scope="module")
def solver():
    return titanic_solver()


def answer(split="stratified", before="", between="", after=""):
    """The reference, with code before the split, before the features and after them."""
    cell = f"from sklearn.model_selection import train_test_split\n{before}\n{SPLITS[split]}\n"
    features = {"continuous = make": f"{between}\ncontinuous = make", "X_train.head()": after}
    return Approach(
        "",
        {
            "split_answer": f"{cell}y_train, y_test = train.Survived, test.Survived",
            "features_answer": features,
        },
    )


def added(expression):
    return f"X_train['new'], X_test['new'] = ({expression} for rows in (train, test))"


def judged(solver, variant):
    seen = solver.observe(edited(solver.template.source, [variant]), {}, until="features")
    verdicts = {name: solver.checks.verdict(name, seen, solver.reference) for name in ("split", "features")}
    return seen["features"].data["leak"], verdicts


LEAKS = {
    "ages by each training and test row's own outcome": (
        OUTCOMES,
        answer(
            between="typical = train.groupby('Survived').Age.mean()\n"
            "for rows in (train, test):\n    rows['Age'] = rows.Age.fillna(rows.Survived.map(typical))"
        ),
    ),
    **{f"ages by outcome, split {split}": (OUTCOMES, answer(split, BY_SURVIVAL)) for split in SPLITS},
    "the survival rate of the family": (
        OUTCOMES,
        answer(
            before=f"titanic['family'] = titanic.groupby({SURNAME}).Survived.transform('mean')",
            after=added("rows.family"),
        ),
    ),
    "columns chosen by their correlation in all the rows": (
        OUTCOMES,
        answer(after=added("rows.Pclass ** titanic.Pclass.corr(titanic.Survived)")),
    ),
    "a column kept for its correlation in all the rows": (
        OUTCOMES,
        answer(after=f"if titanic.Pclass.corr(titanic.Survived) < -0.25:\n    {added('rows.Pclass**2')}"),
    ),
    "ages by title, from everyone": (
        LEARNT,
        answer(
            between=f"age = titanic.groupby({TITLE.format('titanic')}).Age.transform('median')\n"
            "train, test = (rows.fillna({'Age': age}) for rows in (train, test))"
        ),
    ),
    "a median that equals the training rows' own": (
        LEARNT,
        answer("seed 42", "titanic = data.load_titanic().pipe(lambda t: t.fillna({'Age': t.Age.median()}))"),
    ),
    "how common the surname is": (
        LEARNT,
        answer(after=added(f"{SURNAME}.map({SURNAME}.value_counts())[rows.index]")),
    ),
    "the rank of the fare in its own table": (EACH_OTHER, answer(after=added("rows.Fare.rank().fillna(0)"))),
    **{
        f"{statistic} of everyone's ages": (
            LEARNT,
            answer(after=added(f"rows.Age.gt(titanic.Age.{statistic}) * 1.0")),
        )
        for statistic in ("min()", "quantile(0.9)", "mode()[0]")
    },
    "fares binned in each table": (
        EACH_OTHER,
        answer(after=added("pd.qcut(rows.Fare, 4, labels=False).fillna(0)")),
    ),
    "gaps filled from the row above": (
        EACH_OTHER,
        answer(between="train, test = train.ffill().bfill(), test.ffill().bfill()"),
    ),
    **{
        f"factorize, split {split}": (
            CODES,
            answer(
                split,
                after="X_train['Sex_male'], X_test['Sex_male'] = "
                "(pd.factorize(rows.Sex)[0] for rows in (train, test))",
            ),
        )
        for split in ("stratified", "seed 42")
    },
}

SOUND = {
    **{f"split {split}": answer(split) for split in SPLITS},
    "categories coded before the split": answer(
        before=f"titanic['title'] = pd.factorize({TITLE.format('titanic')})[0]\n"
        "titanic['Sex'] = pd.factorize(titanic.Sex)[0]",
        after=added("rows.title"),
    ),
    "dummies made in each table": answer(
        after="X_train, X_test = (X.join(pd.get_dummies(rows.Pclass, prefix='c', drop_first=True))"
        " for X, rows in ((X_train, train), (X_test, test)))"
    ),
    "survival rates from the training rows": answer(
        after=added("rows.Pclass.map(train.groupby('Pclass').Survived.mean())")
    ),
    "ages drawn at random": answer(
        between="rng = np.random.default_rng()\nknown = train.Age.dropna()\n"
        "for rows in (train, test):\n"
        "    rows.loc[rows.Age.isna(), 'Age'] = rng.choice(known, rows.Age.isna().sum())"
    ),
    "tables sorted by age": answer(between="train, test = train.sort_values('Age'), test.sort_values('Age')"),
    "an assert that holds for the real data only": answer(
        between="assert abs(y_train.mean() - y_test.mean()) < 0.01\nplt.hist(train.Age)\nplt.title('Age')"
    ),
    "a leak in code that never ran": answer(after=f"1 / 0  # raises\n{added('rows.Survived')}"),
}


@pytest.mark.parametrize(("mistake", "variant"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_named_once(solver, mistake, variant):
    verdicts = judged(solver, variant)[1]
    assert mistakes(verdicts) == {"features": mistake}
    assert verdicts["features"].points(9) == 7


@pytest.mark.parametrize("variant", SOUND.values(), ids=SOUND)
def test_a_sound_answer_is_replayed_and_passes(solver, variant):
    leak, verdicts = judged(solver, variant)
    assert (leak, mistakes(verdicts)) == ({}, {})


def test_the_values_decide_alone_where_the_cells_do_not_repeat(solver):
    noise = "import secrets\n" + added("secrets.randbelow(10**9) / 1e9 * rows.Pclass")
    leak, verdicts = judged(solver, answer(after=noise))
    assert (leak, mistakes(verdicts)) == (None, {})
    leak, verdicts = judged(solver, answer(after=f"X_test = preprocess.fit_transform(test)\n{noise}"))
    assert (leak, mistakes(verdicts)) == (None, {"features": "scaler fitted again on the test rows"})


def test_the_hint_names_the_column_that_changed(solver):
    hint = judged(solver, answer(before=BY_SURVIVAL))[1]["features"].findings[0].hint
    assert "column `Age` of `X_train` changed" in hint


@pytest.mark.parametrize("portable", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_confined_kernel_replays_magics_and_leaves_files_alone(solver, portable):
    before = f"!pip install seaborn\n%matplotlib inline\n%time {BY_SURVIVAL}\nopen('log', 'a').write('once')"
    variant = answer(before=before, after="X_train.to_csv('X.csv')\ndisplay(X_train.head())")
    notebook = edited(solver.template.source, [variant])
    del notebook.cells[list(map(cells.grade_id, notebook.cells)).index("features") + 1 :]
    notebook.cells.append(nbformat.v4.new_code_cell("print(open('log').read())"))
    with open_runner(ROOT, "hw8", Limits(), private=[ROOT], portable=portable) as runner:
        run = runner.run(Job("hw8", notebook, solver.checks.probes_in(notebook), {}))
    assert solver.checks.verdict("features", run.observations, solver.reference).findings[0].name == OUTCOMES
    assert (run.notebook.cells[-1].outputs[0].text, run.notes) == ("once\n", ())
