import pytest

from tests.lectures.quoting import quotes

# Each phrase of the prose, as an f-string over the lecture's own variables.
QUOTED = [
    "gets {np.sum((by_hand(length) >= 0.5) == versicolor)} of the {len(iris)} flowers",
    "= {sum(W.size + b.size for W, b in deep)}$ parameters",
    "from {log_loss(versicolor, logit.predict()):.3f} to {formula:.3f}",
    "far below the logit's {straight:.3f}",
    "look at {max(losses, key=lambda seed: losses[seed][8])}, which lingers",
    "all {np.sum(hidden.max(axis=0) < -0.9)} setosa",
    "lowest at step {valid.idxmin()}, where its {valid.min():.3f} beats the logit's {benchmark:.3f}",
    "ends at {valid.iloc[-1]:.3f}",
    "these {sum(W.size + b.size for W, b in path[-1])} parameters",
    "= {sum(W.size + b.size for W, b in new_network([10, 5, 3]))}$ parameters",
]


test_the_prose_quotes_what_the_code_finds = quotes(QUOTED)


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
