"""An assignment's simulated answers, from `autograder/assignments/NAME_simulated`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from pkgutil import iter_modules

from autograder import assignments
from autograder.base.errors import CourseError
from autograder.demo import damage
from autograder.demo.variants import Variant

SUFFIX = "_simulated"
INSTALLED = Path(assignments.__file__).parent
# By question, groups of sentences. A written answer takes one from each group.
Sentences = Mapping[str, Sequence[Sequence[str]]]


@dataclass(frozen=True)
class Character:
    """A student of the demo: how they answer, and what happens to their files."""

    label: str
    habits: tuple[str, ...] = ()  # The labels of their variants.
    harms: tuple[damage.Damage, ...] = ()
    file_names: tuple[str, ...] | None = None  # By default, the handout's.
    codes: bool = True
    writes: bool = True
    is_pdf: bool = False
    typed_id: str | None = None  # By default, their own.
    copies: str = ""  # The id whose personal variant their answers are for.


@dataclass(frozen=True)
class Simulation:
    assignment: str
    right: tuple[Variant, ...]
    wrong: tuple[Variant, ...]
    cast: tuple[Character, ...]
    written: Sentences = field(default_factory=dict)
    followed_by: str = ""  # The second assignment of the demo's term.

    @classmethod
    def load(cls, root: Path | None = None, assignment: str = "") -> "Simulation":
        """The course's own, or else the installed one. With no name, the first that there is."""
        name = (assignment or cls.names(root)[0]) + SUFFIX
        # Not in `autograder.assignments`, where an installed module may already have this name.
        spec = PathFinder.find_spec(name, _folders(root))
        if not (spec and spec.loader):
            raise CourseError(f"{assignment} has no simulated answers in autograder/assignments/{name}.")
        for loaded in [each for each in sys.modules if each.startswith(f"{name}.")]:
            del sys.modules[loaded]
        sys.modules[name] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
        optional = getattr(module, "WRITTEN", {}), getattr(module, "FOLLOWED_BY", "")
        return cls(name.removesuffix(SUFFIX), module.RIGHT, module.WRONG, module.CAST, *optional)

    @staticmethod
    def names(root: Path | None) -> list[str]:
        """The assignments that have one."""
        modules = (each.name for each in iter_modules(_folders(root)))
        return [name.removesuffix(SUFFIX) for name in modules if name.endswith(SUFFIX)]

    def variants(self, *labels: str) -> tuple[Variant, ...]:
        by_label = {variant.label: variant for variant in self.right + self.wrong}
        return tuple(by_label[label] for label in labels)


def _folders(root: Path | None) -> list[str]:
    return [*([str(root / "autograder" / "assignments")] if root else []), str(INSTALLED)]
