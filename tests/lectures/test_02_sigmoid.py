import pytest
from nbclient.exceptions import CellExecutionError
from pytest import approx

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes
from tests.paths import outside_data

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "adds {expit(2) - expit(0):.2f} to the probability",
    "adds only {expit(4) - expit(2):.2f}",
    "are {expit(-2):.2f}, {expit(0):.2f} and {expit(2):.2f}",
    "it is {expit(2) * expit(-2):.3f}, which is ${expit(2):.3f} ",
    "on the {len(y)} travellers",
    "{{{np.log(np.finfo(float).max):.1f}}}",
    "{expit(3):.3f}$",
    "{expit(3) * expit(-3):.3f}$",
    "beyond a score of about {grid[naive_sigmoid(grid) == 1].min():.1f}",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("exp(x) + exp(0)", "exp(x) + exp(1)"),
        ("** -2) * -exp(-x)", "** -2) * exp(-x)"),
        ("(sigma(x) * (1 - sigma(x)),", "(sigma(x) * (1 + sigma(x)),"),
        ("(sigma(-x),", "(-sigma(x),"),
        ("(log(exp(x)),", "(log(exp(-x)),"),
        ("-y_i / p_i + (1 - y_i)", "-y_i / p_i - (1 - y_i)"),
        ('((p_i - y_i) * x_ij, r"', '((y_i - p_i) * x_ij, r"'),
        ("average((p_i - y_i) * x_ij)", "average(2 * (p_i - y_i) * x_ij)"),
        ("* x_ij * x_ik", "* x_ij * x_ij"),
        ("(-m + log(", "(m + log("),
    ],
)
def test_a_slip_in_a_derivation_stops_the_lecture(lecture, right, wrong):
    (source,) = [cell.source for cell in lecture.cells if cell.cell_type == "code" and right in cell.source]
    with pytest.raises(CellExecutionError, match="StepError"):
        lecture.run(source.replace(right, wrong))


def test_the_gradient_vanishes_at_the_reference_fit(lecture):
    assert lecture.value("beta_hat") == approx([-0.0904, 0.00942], rel=1e-3)
    assert lecture.value("gradient(beta_hat, X, y)") == approx([0, 0], abs=1e-9)


def test_the_gradient_and_hessian_fit_the_textbooks_commuters(lecture):
    lecture.run(f"""
commuters = pd.read_csv({str(outside_data("transport.csv"))!r})
times, auto = sm.add_constant(commuters.dtime.to_numpy()), commuters.auto.to_numpy()
textbook = np.zeros(2)
for _ in range(10):
    textbook -= np.linalg.solve(hessian(textbook, times, auto), gradient(textbook, times, auto))
""")
    assert lecture.value("textbook") == approx([-0.2376, 0.5311], abs=5e-5)


def test_only_the_squared_error_rises_above_its_chord(lecture):
    above = lecture.value("[f(-0.02) > 0.8 * f(-0.03) + 0.2 * f(0.02) for f in rivals.values()]")
    assert above == [False, True]


def test_the_naive_forms_fail_as_described_and_the_stable_ones_do_not(lecture):
    assert lecture.value("list(map('{:.0f}'.format, results['loss if y = 0']))") == [
        "nan",
        "-0",
        "1",
        "inf",
        "inf",
    ]
    assert lecture.value("stable_loss(scores, 1)") == approx([800, 40, 0.693147, 0, 0], abs=1e-6)
    assert lecture.value("stable_sigmoid(scores)") == approx([0, 0, 0.5, 1, 1])


SLIPS = [
    ("weights / weights.sum()", "expit(scores)", "one sigmoid for each option"),
    ("np.exp(scores)", "scores", "shares of the scores"),
    ("2 * (p_car - y)", "(p_car - y)", "no factor 2"),
    (" * p_car * (1 - p_car)", "", "left out the sigmoid's slope"),
    (" / len(y)", "", "a sum, not a mean"),
    (
        "-np.logaddexp(0, -z) - np.logaddexp(0, z)",
        "np.log(expit(z) * expit(-z))",
        "formed the probability first",
    ),
    ("-np.logaddexp(0, -z) - np", "np.logaddexp(0, -z) + np", "wrong sign"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)
