import pytest

from tests.lectures.exercises import (
    names_slips,
    test_each_exercise_is_open_at_first_and_its_folded_solution_passes,  # noqa: F401
)
from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "gets {np.sum((by_hand(length) >= 0.5) == versicolor)} of the {len(iris)} flowers",
    "= {sum(W.size + b.size for W, b in deep)}$ parameters",
    "from {log_loss(versicolor, logit.predict()):.3f} to {formula:.3f}",
    "far below the logit's {straight:.3f}",
    "look at {max(losses, key=lambda seed: losses[seed][8])}, which stays",
    "all {np.sum(hidden.max(axis=0) < -0.9)} setosa",
    "lowest at step {valid.idxmin()}, with {valid.min():.3f} against the logit's {benchmark:.3f}",
    "ends at {valid.iloc[-1]:.3f}",
    "its {tested['network, stopped early']:.3f} beats the raw logit's {tested['logit, 23 raw columns']:.3f}",
    "better still, at {tested['logit, 4 features']:.3f}",
    "It has {len(feature_logit.params)} coefficients",
    "the network has {sum(W.size + b.size for W, b in path[-1])} parameters",
    "the remaining {len(y_test):,} for a final test",
    "= {sum(W.size + b.size for W, b in new_network([10, 5, 3]))}$ parameters",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)

SLIPS = [
    ("(before + 1)", "before", "no biases"),
    (" * (S > 0)", "", "no slope"),
    ("W.T", "W", "no transpose"),
    ("(S > 0)", "np.maximum(S, 0)", "ReLU's value"),
    ("break", "pass", "it stops too late, or never"),
    ("== patience", "> patience", "it stops too late, or never"),
    (
        "step - best == patience",
        "sum(losses[i] >= min(losses[:i]) for i in range(1, step + 1)) == patience",
        "the failures are not in a row",
    ),
    ("return best", "return step", "the step at which it stops"),
    ("== patience", "== patience - 1", "it stops too soon"),
]

test_an_exercise_names_the_slip = names_slips(SLIPS)


def test_one_neuron_gives_the_published_spector_logit(lecture):
    assert lecture.value("fits['sigmoid neuron']") == pytest.approx([-13.021, 2.826, 0.095, 2.379], abs=5e-4)


def test_softmax_makes_seven_mistakes_where_two_species_overlap(lecture):
    missed = lecture.value("length[likeliest != species]")
    assert missed == pytest.approx([4.9] * 7, abs=0.45)


def test_backpropagation_is_right_under_a_softmax_too(lecture):
    lecture.run(
        "(V1, c1), last = start = new_network([2, 4, 3])\n"
        "def entropy(step):\n"
        "    return log_loss(species, forward([(V1 + step, c1), last], petals, softmax)[-1].T)"
    )
    claimed = lecture.value("backpropagate(start, petals, one_hot, softmax)[0][0].sum()")
    assert claimed == pytest.approx(lecture.value("(entropy(1e-5) - entropy(-1e-5)) / 2e-5"), abs=1e-7)


def test_the_training_loss_falls_all_the_way(lecture):
    assert lecture.value("np.diff(training).max()") < 0


def test_a_network_started_at_zero_learns_only_the_share_of_positives(lecture):
    zeros = "[(0 * W, b) for W, b in new_network([2, 2, 1])]"
    predicted = lecture.value(f"forward(train({zeros}, petals, versicolor, steps=200)[-1], petals)[-1][0]")
    assert predicted == pytest.approx([1 / 3] * 150)


@pytest.mark.seeds
def test_two_of_the_librarys_first_ten_starts_stop_early(lecture):
    fits = "(library.set_params(random_state=seed).fit(petals, versicolor) for seed in range(10))"
    assert lecture.value(f"sum(fit.loss_ > 0.4 for fit in {fits})") == 2


@pytest.mark.seeds
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_other_samples_put_the_three_credit_models_in_the_same_order(lecture, seed):
    sources = [cell.source for cell in lecture.cells if cell.cell_type == "code"]
    first, last = ([mark in source for source in sources].index(True) for mark in ("three_sets", "tested ="))
    section = "\n".join(sources[first : last + 1])
    lecture.run(section.replace("random_state=0", f"random_state={seed}").replace("1])", f"1], {seed})", 1))
    assert lecture.value("sorted(tested, key=tested.get, reverse=True) == list(tested)")
