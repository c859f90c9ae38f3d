"""Acts on a library when it is imported, so that a notebook that never uses it never waits for it."""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[Any], object]


class _Watcher:
    def __init__(self) -> None:
        self.waiting: dict[str, list[Action]] = {}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        actions = self.waiting.pop(name)  # Or the search below would come back here.
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.waiting[name] = actions
        if spec and spec.loader:
            spec.loader = _ActingLoader(spec.loader, actions)  # type: ignore[assignment]
        return spec


class _ActingLoader:
    def __init__(self, loader: Any, actions: list[Action]) -> None:
        self.loader, self.actions = loader, actions

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.loader.exec_module(module)
        for action in self.actions:
            action(module)


_watcher: Any = _Watcher()


def when_imported(name: str, action: Action) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    _watcher.waiting.setdefault(name, []).append(action)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
