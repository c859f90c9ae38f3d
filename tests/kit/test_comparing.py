"""Equality, plain data, the sentence on a difference, and naming a slip."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy as sp
from scipy import sparse
from scipy.optimize import minimize

from binclass import data
from binclass.checks import (
    ESTIMATE,
    RATE,
    ROUNDED,
    Mistake,
    Slip,
    Tolerance,
    Undecided,
    difference,
    matches,
    require_match,
)
from binclass.checks.plain import from_plain, to_plain

x, y = sp.symbols("x y")
RATES = pd.Series({"female": 0.742, "male": 0.189})
TABLE = pd.DataFrame({"mean age": [38.2, np.nan, 25.1], "port": ["C", "S", "S"]}, index=[1, 2, 3])
GROUPED = pd.Series([1.0, 2.0], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)]))
LOANS = pd.DataFrame({"grade": list("AABB"), "amount": [1, 2, 4, 8]})
AMOUNTS = LOANS.groupby("grade")["amount"].agg(["mean", "max"])

EQUAL = [
    (np.float32(0.25), 0.25),
    ([[Fraction(1, 4)]], sp.Rational(1, 4)),
    (pd.Series([3], ["n"]), 3),
    (np.array([[1], [0]]), (True, False)),
    (sparse.eye(2), [[1, 0], [0, 1]]),
    (pd.Series([5, 6], [17, 4]), np.array([5, 6])),
    ({"Male": 0.189, "Female": 0.742}, RATES),
    (RATES.to_frame(), RATES),
    (RATES.reset_index(), RATES),
    ([0.742, 0.189], RATES),
    (GROUPED.reset_index(), GROUPED),
    (TABLE.iloc[::-1, ::-1], TABLE),
    (TABLE.T, TABLE),
    (TABLE.reset_index(), TABLE),
    (TABLE.to_dict(), TABLE),
    (TABLE, TABLE.to_dict()),
    (pd.Series([1, None], dtype="Int64"), [1, np.nan]),
    (["b", "a"], {"a", "b"}),
    (pd.Index(["a", "b"]), {"a": 1, "b": 2}.keys()),
    ((np.arange(3), 2.0), [[0, 1, 2], 2]),
    ([RATES, RATES], [[0.742, 0.189]] * 2),
    (" yes\n", "yes"),
    ([], np.array([])),
    (pd.to_datetime(["2020-01-02"]).to_numpy(), ["2020-01-02"]),
    (sp.exp(x) / (1 + sp.exp(x)), (1 + sp.tanh(x / 2)) / 2),
    (sp.log(x) + sp.log(y), sp.log(x * y)),
    (sp.sin(x) ** 2 + sp.cos(x) ** 2, 1),
    (sp.Matrix([2 * x, 1]), [x + x, 1]),
    ({"age": 2, "Intercept": 1}, pd.Series({"const": 1, "age": 2})),
    ({"C(grade)[T.B]": 2, "(Intercept)": 1}, {"constant": 1, "grade_B": 2}),
    ({"intercept": 1, "constant": 2}, {"constant": 2, "intercept": 1}),
    (LOANS.pivot_table("amount", "grade", aggfunc=["max", "mean"]), AMOUNTS),
    (LOANS.pivot_table("amount", "grade"), AMOUNTS[["mean"]]),
    (AMOUNTS, LOANS.groupby("grade").agg({"amount": ["mean", "max"]})),
]
DIFFERENT = [
    (None, 1.0, "is `None`"),
    ([1, 1], 1, "has 2 entries, and should be a single value"),
    (np.ones((2, 3)), np.ones((3, 2)), "has shape (2, 3), and should have shape (3, 2)"),
    ({"f": 0.742, "male": 0.189}, RATES, "labels that are not expected: 1 of 2"),
    ({"male": 0.742, "female": 0.189}, RATES, "right values, in another order"),
    (-RATES, RATES, "opposite sign"),
    (RATES * 891, RATES, "too far from zero, by one constant factor"),
    (RATES - 1, RATES, "too low, by one constant amount"),
    (RATES.round(2), RATES, "close, but not close enough"),
    ([[1, 3], [2, 4]], [[1, 2], [3, 4]], "rows and columns swapped"),
    ([np.nan, 1], [2, 1], "missing or infinite"),
    (np.nan, np.nan, "not the expected value"),
    (TABLE.replace("C", "Q"), TABLE, "1 of its 6 entries, at `[1, 'port']`"),
    ("0.742", 0.742, "holds text, and should hold numbers"),
    ("Yes", "yes", "capital letters"),
    (sp.Abs(x), x, "another expression"),
    (sp.log(-1 - x**2), x, "another expression"),
    (y, x, "another expression"),
    (2 * sp.exp(x), sp.exp(x), "too far from zero"),
    ({"0.742": 1, "b": 5}, [0, 5], "at `[0]`"),
    (len, 1, "cannot read"),
]


def carried(value):
    return from_plain(json.loads(json.dumps(to_plain(value))))


@pytest.mark.parametrize(("given", "right"), EQUAL)
def test_the_container_is_forgiven_on_both_sides_of_json(given, right):
    assert matches(given, right)
    assert matches(carried(given), carried(right))


@pytest.mark.parametrize(("given", "right", "words"), DIFFERENT)
def test_a_difference_is_described_without_the_right_value(given, right, words):
    assert not matches(given, right)
    assert words in difference(given, right)
    assert "742" not in difference(given, right)


def test_rounding_percentages_and_order_count_only_where_the_tolerance_says():
    assert matches([0.74, 0.189], RATES, ROUNDED)
    assert not matches([0.7, 0.2], RATES, ROUNDED)
    assert matches(1235, 1234.56, ROUNDED)
    assert matches([74, 18.9], RATES, RATE)
    assert not matches([74.2, 18.9], RATES, ROUNDED)
    assert not matches([74.2, 0.189], RATES, RATE)
    assert not matches(RATES[::-1], RATES, Tolerance(ordered=True))


@pytest.mark.parametrize(
    "plain",
    [
        {"formula": ["__import__", "os"]},
        {"formula": ["exp", 1.0, 2.0]},
        {"formula": ["+", *[1.0] * 6000]},
        {"table": [[1]], "index": [0], "columns": []},
        {"dict": [1], "keys": [[1]]},
        {"set": [{"dict": [], "keys": []}]},
        json.loads("[" * 50 + "]" * 50),
        10**400,
    ],
    ids=range(8),
)
def test_malformed_data_is_a_mistake(plain):
    with pytest.raises(Mistake):
        from_plain(plain)


def test_a_tower_of_powers_is_only_wrong():
    assert not matches(from_plain({"formula": ["**", 9.0, ["**", 9.0, ["**", 9.0, 9.0]]]}), x)


def test_a_huge_or_endless_answer_is_refused_before_it_is_copied():
    endless = []
    endless.append(endless)
    for value in (range(10**12), sparse.eye(10**5), endless):
        with pytest.raises(Mistake, match="too large"):
            to_plain(value)


def raised(*arguments, **options):
    with pytest.raises(Mistake) as caught:
        require_match(*arguments, **options)
    return caught.value


@pytest.mark.parametrize(
    ("given", "right", "within"),
    [
        (-0.015, -0.0151, ROUNDED),
        (0.41, 0.00412, RATE),
        (0.13, 0.125, ROUNDED),
        (0.1, 0.0996, RATE),
        (0, 0, RATE),
    ],
)
def test_two_significant_digits_are_enough(given, right, within):
    assert matches(given, right, within)


@pytest.mark.parametrize(
    ("given", "right", "within", "name", "is_undecided"),
    [
        (-0.02, -0.0151, ROUNDED, "rounded too much", False),
        (0, 0.004, RATE, "rounded too much", False),
        (0.4, 0.3838, RATE, "rounded too much", False),
        ([1.23, 0.03], [1.2345, 0.0312], ROUNDED, "rounded too much", True),
        (0, 0.3838, RATE, "wrong value", False),
        ([-1.2346, 0.0123], [-1.234567, 0.012345], Tolerance(), "right to four digits", True),
        (0.123456, 0.12346789, ROUNDED, "right to four digits", True),
        (1.2346, 1.234567, Tolerance(1e-9), "right to four digits", False),
        (30001, 30000, Tolerance(), "wrong value", False),
        (0, 0.00001234, Tolerance(), "wrong value", False),
    ],
)
def test_a_near_miss_is_named_and_doubt_goes_to_a_person(given, right, within, name, is_undecided):
    mistake = raised(given, right, within=within)
    assert (mistake.name, isinstance(mistake, Undecided)) == (name, is_undecided)


BY_AUTOPAY = pd.DataFrame({0: [0.31, 0.42, 0.53], 1: [0.14, 0.25, 0.36]}, index=["basic", "plus", "top"])
RENAMED = BY_AUTOPAY.rename(columns={0: "No autopay", 1: "Autopay"}).sort_index(axis=1)


@pytest.mark.parametrize(
    ("given", "right", "within", "is_undecided"),
    [
        ("Down", "down", ROUNDED, True),
        ("Up", "down", ROUNDED, False),
        ("32.2%", 0.32174, RATE, True),
        ("23.2%", 0.32174, RATE, False),
        (RENAMED, BY_AUTOPAY, RATE, True),
        (RENAMED * 2, BY_AUTOPAY, RATE, False),
        (BY_AUTOPAY.iloc[:, ::-1].set_axis([0, 1], axis=1), BY_AUTOPAY, RATE, False),
        (0.012417, 0.012345, ESTIMATE, True),
        (0.013417, 0.012345, ESTIMATE, False),
    ],
)
def test_what_may_be_another_way_to_write_the_right_value_goes_to_a_person(
    given, right, within, is_undecided
):
    assert isinstance(raised(given, right, within=within), Undecided) == is_undecided


@pytest.mark.parametrize("names", [["survived", "died"], ["died", "survived"], ["Yes", "No"]])
@pytest.mark.parametrize("form", [lambda table: table, lambda table: table.iloc[0], lambda table: [1, table]])
def test_own_names_for_the_classes_earn_nothing_until_a_person_has_read_them(names, form):
    assert isinstance(raised(form(BY_AUTOPAY.set_axis(names, axis=1)), form(BY_AUTOPAY)), Undecided)


@pytest.mark.parametrize("names", [["No", "Yes"], ["class_0", "class_1"], ["True negative", "True positive"]])
def test_names_that_say_which_class_they_mean_pass(names):
    require_match(BY_AUTOPAY.set_axis(names, axis=1), BY_AUTOPAY)


def test_a_table_by_two_classes_may_lie_on_its_side():
    assert matches(BY_AUTOPAY.T, BY_AUTOPAY)


def test_an_estimate_may_come_from_any_optimiser_and_be_rounded():
    spector = data.load_spector()
    X, y = sm.add_constant(spector[["GPA", "TUCE", "PSI"]]), spector.GRADE
    probit = sm.Probit(y, X)
    right = probit.fit(disp=False).params
    found = [
        minimize(lambda beta: -probit.loglike(beta), np.zeros(4), method=each).x
        for each in ("BFGS", "L-BFGS-B")
    ]
    for given in (
        *found,
        probit.fit(method="bfgs", maxiter=500, disp=False).params,
        right.round(4),
        right.round(3),
    ):
        assert matches(given, right, ESTIMATE)
    assert not matches(sm.Probit(y[1:], X[1:]).fit(disp=False).params, right, ESTIMATE)


INVERTED = Slip("inverted", lambda right: 1 / right, "Which way up?", credit=0.5)


def test_a_slip_is_named_and_keeps_its_credit():
    mistake = raised([0.5, 0.25], [2, 4], [Slip("negated", np.negative, ""), INVERTED])
    assert (mistake.name, mistake.hint, mistake.credit) == ("inverted", "Which way up?", 0.5)
    assert raised(1 / x, carried(x), [INVERTED]).name == "inverted"


def test_two_slips_that_both_fit_are_not_named_and_leave_the_lesser_credit():
    mistake = raised(0.5, 2, [INVERTED, Slip("quartered", 0.5, "", credit=0.3)], name="odds")
    assert (mistake.name, mistake.hint, mistake.credit) == (
        "wrong value",
        "`odds` is not the expected value.",
        0.3,
    )


def test_a_short_number_that_is_near_a_slip_is_no_evidence_of_it():
    slips = [Slip("training rows", 0.85123, "")]
    assert raised(0.85, 0.8123, slips, within=RATE).name == "wrong value"
    assert raised(0.851, 0.8123, slips, within=RATE).name == "training rows"


def test_a_value_that_follows_from_an_earlier_mistake_passes():
    require_match(3, 2, also=[3])
    assert raised(4, 2, [], Mistake("wrong sum", "Add again."), also=[3]).hint.endswith("value. Add again.")


def test_a_slip_takes_inputs_by_name():
    assert Slip("summed", lambda right, y: right * len(y), "").result(2, {"y": [0, 1, 1]}) == 6
