import re

import pytest

SEED = re.compile(r"""(random_state=|"random_state": |default_rng\(|seed=)0\b""")


def holds(claims):
    """The test that each claim, an expression over the lecture's variables, is true as the lecture stands."""

    @pytest.mark.parametrize("claim", claims)
    def test(lecture, claim):
        assert lecture.value(claims[claim]) is True

    return test


def holds_on_other_seeds(claims, seeds):
    """The test that the claims and the lecture's own assertions stay true when every seed of 0 is changed."""

    @pytest.mark.parametrize("seed", seeds)
    def test(lecture, seed):
        source = "\n".join(cell.source for cell in lecture.cells if cell.cell_type == "code")
        reseeded, changes = SEED.subn(rf"\g<1>{seed}", source)
        assert changes
        lecture.run(f"reseeded = {{}}\nexec({reseeded!r}, reseeded)")
        failed = [name for name, claim in claims.items() if not lecture.value(f"eval({claim!r}, reseeded)")]
        assert failed == []

    return test
