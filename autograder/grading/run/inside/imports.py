"""Notes each module that the kernel has loaded or looked for, since its results depend on those."""

import sys
from collections.abc import Iterable


class ImportLog:
    def __init__(self) -> None:
        self.unreported: set[str] = set()
        self._note(list(sys.modules))
        self.go_first()

    def go_first(self) -> None:
        """Python asks each finder in turn, and stops at the first that has the module."""
        sys.meta_path[:] = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def find_spec(self, name: str, *_: object) -> None:
        self._note([name])

    def report(self) -> list[str]:
        """Those since the last report."""
        names, self.unreported = self.unreported, set()
        return list(names)

    def _note(self, names: Iterable[str]) -> None:
        """A library counts as a whole, and the kit module by module."""
        for name in names:
            package = name.partition(".")[0]
            if package not in sys.stdlib_module_names and package != "autograder":
                self.unreported.add(name if package == "binclass" else package)
