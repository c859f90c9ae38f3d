"""Short problems to work by hand, with new numbers each time: `problem = drill("odds_ratio")`."""

import random

from binclass.practice import drills
from binclass.practice.problem import Problem, Recipe

__all__ = ["DRILLS", "Problem", "drill"]

DRILLS: dict[str, Recipe] = {
    "odds_ratio": drills.odds_ratio,
    "marginal_effect": drills.marginal_effect,
    "gradient_step": drills.gradient_step,
    "confusion_matrix": drills.confusion_matrix,
    "threshold": drills.threshold,
    "tree_split": drills.tree_split,
}


def drill(name: str | None = None, *, seed: int | None = None) -> Problem:
    """Show a new problem of this kind, or of any kind, and return it. One seed always gives the same one."""
    # The system's randomness, so that a seed set earlier in the notebook does not repeat the problem.
    seed = random.SystemRandom().randrange(100_000) if seed is None else int(seed)
    name = random.Random(seed).choice(list(DRILLS)) if name is None else name
    if name not in DRILLS:
        raise ValueError(f"No drill is named {name!r}. Try {', '.join(DRILLS)}.")
    problem = Problem(name, seed, DRILLS[name])
    problem.show()
    return problem
