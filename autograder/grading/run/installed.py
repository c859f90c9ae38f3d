"""What a notebook can import, as it is at one moment: the libraries' versions and the kit's files."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.metadata import Distribution
from pathlib import Path

from autograder.base.files import digest, files_under
from autograder.grading.run.other_assignments import PREFIX, module_names, modules_to_close
from autograder.grading.run.plan import INSTALLED_KIT

# In place of a module's name, where it is not known what a run has loaded.
EVERYTHING = "*"
GENERATED = ".questions.json"  # Titles for the visible checks, which no score depends on.
FIRST_NAME = re.compile(r"^\w+(?=[/.]|$)", re.MULTILINE)
REQUIREMENT = re.compile(r"^Requires-Dist: ([\w.-]+)(?!.*extra *==)", re.MULTILINE)


class Installed:
    def __init__(self, kit_root: Path | None, assignment: str) -> None:
        if kit_root:
            kit, self.closed_modules = kit_root / "binclass", modules_to_close(kit_root, assignment)
        else:
            kit, self.closed_modules = INSTALLED_KIT, sorted(module_names(INSTALLED_KIT / "assignments"))
        self._states = module_digests(kit, "binclass")
        # Once it is imported, setuptools puts its private copies of libraries on the path.
        folders = [folder for folder in map(Path, sys.path) if folder.name != "_vendor"]
        # The name of such a folder holds the distribution's name and version.
        self._records = [path for folder in folders for path in sorted(folder.glob("*.*-info"))]
        self._states[EVERYTHING] = digest([*self._states.values(), *_names(self._records)])

    def states(self, modules: Iterable[str]) -> dict[str, str]:
        """For each module, a text that changes when importing it would give something else."""
        return {name: self._state(name) for name in sorted(modules)}

    def versions(self, modules: Iterable[str]) -> list[str]:
        """Of the distributions that provide these modules."""
        return _names(self._providing(modules))

    def versions_with_requirements(self, modules: Iterable[str]) -> list[str]:
        by_name = {_project(record.stem.partition("-")[0]): record for record in reversed(self._records)}
        found = self._providing(modules)
        for record in found:
            needed = map(_project, REQUIREMENT.findall(Distribution.at(record).read_text("METADATA") or ""))
            found += {by_name[name] for name in needed if name in by_name}.difference(found)
        return _names(found)

    def _state(self, name: str) -> str:
        if name.startswith(PREFIX) and name.split(".")[2] in self.closed_modules:
            return "closed"
        if name not in self._states and name.partition(".")[0] != "binclass":
            self._states[name] = " ".join(self.versions([name])) or _loose_module(name)
        return self._states.get(name, "")

    def _providing(self, modules: Iterable[str]) -> list[Path]:
        packages = {name.partition(".")[0] for name in modules} - {"autograder", "binclass"}
        return list({record for name in packages for record in self._providers.get(name, ())})

    @cached_property
    def _providers(self) -> dict[str, list[Path]]:
        """`importlib.metadata.packages_distributions` tells the same, and takes many times as long."""
        providers = defaultdict(list)
        for record in self._records:
            for name in _provided_by(record):
                providers[name].append(record)
        return providers


def module_digests(folder: Path, package: str) -> dict[str, str]:
    """By module name. A file other than code counts with the nearest package around it."""
    files, parts = files_under(folder), defaultdict[str, list[str | bytes]](list)
    for name, path in files.items():
        *place, last = name.split("/")
        if last.endswith(".py"):
            place += [] if last == "__init__.py" else [last.removesuffix(".py")]
        else:
            while place and "/".join([*place, "__init__.py"]) not in files:
                place.pop()
        if not last.endswith(GENERATED):
            parts[".".join([package, *place])] += [name, path.read_bytes()]
    return {name: digest(contents) for name, contents in parts.items()}


@cache
def _provided_by(record: Path) -> set[str]:
    listed = (Distribution.at(record).read_text(name) or "" for name in ("RECORD", "top_level.txt"))
    return set(FIRST_NAME.findall("\n".join(listed)))


def _loose_module(name: str) -> str:
    """One that is on Python's path and in no distribution. Empty if there is no such module."""
    spec = PathFinder.find_spec(name)
    if not (spec and spec.origin):
        return ""
    path = Path(spec.origin)
    files = files_under(path.parent).values() if spec.submodule_search_locations else [path]
    return digest(file.read_bytes() for file in files if file.is_file())


def _names(records: Collection[Path]) -> list[str]:
    return sorted({record.name for record in records})


def _project(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
