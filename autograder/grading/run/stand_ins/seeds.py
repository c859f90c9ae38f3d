"""A notebook that sets no seed gets the same numbers on every run. A seed that it sets is left alone."""

import hashlib
import random
import sys
from collections import Counter
from typing import Any

from autograder.grading.run.stand_ins.imports import when_imported

SEED = 0


def install(seed: int = SEED) -> None:
    """Each `seed` gives other numbers."""
    asked = Counter[str]()
    seed_as_given = random.Random.seed

    def entropy(bits: int = 128) -> int:
        # Each module has its own sequence, so it does not matter which libraries were imported beforehand.
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in (__name__, "random"):
            frame = frame.f_back
        module = str(frame.f_globals.get("__name__"))
        asked[module] += 1
        label = f"{module} {asked[module] + seed * 2**64}"
        return int.from_bytes(hashlib.shake_128(label.encode()).digest(bits // 8))

    def seed_repeatably(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_as_given(self, entropy() if a is None else a, version)

    def seed_numpy(numpy_random: Any) -> None:
        numpy_random.bit_generator.randbits = entropy  # Where every generator without a seed gets one.
        numpy_random.seed(seed)

    random.Random.seed = seed_repeatably  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed
    random.seed(seed)
    when_imported("numpy.random", seed_numpy)
    when_imported("sympy.core.random", lambda sympy_random: sympy_random.seed(seed))
    when_imported("torch", lambda torch: torch.manual_seed(seed))
