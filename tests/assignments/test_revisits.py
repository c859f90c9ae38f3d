"""Every lecture section that a check names exists, in whichever module the check keeps it."""

import ast
import re

from autograder.publish.checking import lecture_sections
from tests.paths import ROOT


def test_every_section_that_is_named_exists():
    trees = (
        ast.parse(path.read_bytes())
        for path in ROOT.glob("*/assignments/**/*.py")
        if not path.is_relative_to(ROOT / "tests")
    )
    texts = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    named = {text for text in texts if isinstance(text, str) and re.match(r"lecture \d+, section", text)}
    assert len(named) > 30
    assert named - set(lecture_sections(ROOT)) == set()
