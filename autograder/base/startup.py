"""Settings that only take effect before the libraries are imported."""

import gc
import io
import os
import sys
from pathlib import Path

IRI_GRAMMAR = "rfc3987_syntax"


def prepare_process(folder: Path) -> None:
    # The workers already fill the cores, and a forked process cannot use its parent's threads.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # With Python's own 700, the search for garbage takes a sixth of the time of the imports.
    gc.set_threshold(50_000)
    import_jsonschema_quickly()
    prefer_own_kit(folder)
    # A terminal that cannot show a student's name must not stop the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def import_jsonschema_quickly() -> None:
    """Saves each command 1.4 s of CPU time, which jsonschema would spend on building a grammar for IRIs.

    No notebook schema checks an IRI. The grammar's module is hidden for this one import only.
    """
    if IRI_GRAMMAR not in sys.modules:
        sys.modules[IRI_GRAMMAR] = None  # type: ignore[assignment]
        try:
            import jsonschema  # noqa: F401
        finally:
            del sys.modules[IRI_GRAMMAR]


def prefer_own_kit(root: Path) -> None:
    """The course's own checks and data come before those of an installed package."""
    if (root / "binclass").is_dir() and sys.path[0] != str(root):
        sys.path.insert(0, str(root))
