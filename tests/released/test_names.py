import importlib
import re

from tests.paths import ROOT


def test_the_manuals_public_names_exist():
    rows = re.findall(
        r"^\| `([\w.]+)` \| (.*?) \|", (ROOT / "docs" / "reference" / "api.md").read_text(), re.MULTILINE
    )
    assert len(rows) > 10
    for path, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(path), name), (path, name)
