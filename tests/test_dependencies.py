import re
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from autograder.publish.kit import install_files
from tests.paths import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [each for extra in PROJECT["optional-dependencies"].values() for each in extra]
PINS = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]


def test_conda_takes_the_libraries_from_pip_and_every_route_has_one_range_of_pythons():
    python, _, by_pip = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert by_pip == {"pip": ["--constraint constraints.txt", "--editable ."]}
    edition = tomllib.loads(install_files([])["pyproject.toml"].decode())["project"]
    assert python == f"python{PROJECT['requires-python']}" == f"python{edition['requires-python']}"


@pytest.mark.parametrize("version", [(3, 10), (3, 14)])
def test_another_python_is_refused_in_one_sentence(monkeypatch, version):
    monkeypatch.setattr(sys, "version_info", version)
    with pytest.raises(SystemExit, match=rf"^This needs Python 3.11 to 3.13, and you have 3.{version[1]}.$"):
        exec((ROOT / "autograder/__init__.py").read_text(), {})


def test_every_dependency_is_bounded_and_pinned_within_its_bounds():
    pinned = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, PINS)}
    for requirement in map(Requirement, PROJECT["dependencies"] + EXTRAS):
        assert {bound.operator for bound in requirement.specifier} == {">=", "<"}, requirement
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier


def test_pins_are_versions_only():
    assert [pin for pin in PINS if not re.fullmatch(r"[\w.-]+==[\w.]+( ; .*)?", pin)] == []
