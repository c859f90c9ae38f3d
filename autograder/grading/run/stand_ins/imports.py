"""Acts on a library when it is imported, so that a notebook that never uses it never waits for it."""

from collections.abc import Callable
from typing import Any

import wrapt

Action = Callable[[Any], object]


def when_imported(name: str, action: Action) -> None:
    wrapt.register_post_import_hook(action, name)
