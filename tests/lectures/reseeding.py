import re
from statistics import mean, stdev

import pytest

SEED = re.compile(r"""(random_state=|"random_state": |default_rng\(|seed=)0\b""")
OTHER_SEEDS = range(1, 13)


def holds(claims):
    """The test that each claim, an expression over the lecture's variables, is true as the lecture stands."""

    @pytest.mark.parametrize("claim", claims)
    def test(lecture, claim):
        assert lecture.value(claims[claim]) is True

    return test


def value_on_seed(lecture, seed, expression):
    """An expression's value after the lecture has run with every seed of 0 changed. Each seed runs once."""
    name = f"run_on_seed_{seed}"
    if not lecture.value(f"{name!r} in globals()"):
        source = "\n".join(cell.source for cell in lecture.cells if cell.cell_type == "code")
        reseeded, changes = SEED.subn(rf"\g<1>{seed}", source)
        assert changes
        lecture.run(f"exec({reseeded!r}, running := {{}})\n{name} = running")
    return lecture.value(f"eval({expression!r}, {name})")


def holds_on_other_seeds(claims):
    """The test that the claims and the lecture's own assertions stay true on each other seed."""

    @pytest.mark.seeds
    @pytest.mark.parametrize("seed", OTHER_SEEDS)
    def test(lecture, seed):
        assert [name for name, claim in claims.items() if not value_on_seed(lecture, seed, claim)] == []

    return test


def tabulates(measures):
    """The test that a table gives each measure's mean and standard deviation over the other seeds.

    `measures` has, for the label of each row, an expression and the number of decimals.
    """

    @pytest.mark.seeds
    @pytest.mark.parametrize("label", measures)
    def test(lecture, label):
        expression, decimals = measures[label]
        values = [value_on_seed(lecture, seed, expression) for seed in OTHER_SEEDS]
        row = f"| {label} | {mean(values):.{decimals}f} | {stdev(values):.{decimals}f} |".replace(
            "| -", "| −"
        )
        assert any(row in cell.source for cell in lecture.cells), row

    return test
