"""Packs the course into the wheel, for `course init`."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackCourse(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, self.root)
        from autograder.publish.init import PACKED, material  # This refuses a Python that is out of range.

        if version == "editable":
            return
        for name, path in material(Path(self.root)).items():
            build_data["force_include"][str(path)] = f"autograder/{PACKED}/{name}"
