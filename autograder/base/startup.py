"""Settings that only take effect before the libraries are imported."""

import io
import os
import sys
from pathlib import Path


def prepare_process(folder: Path) -> None:
    # The workers already fill the cores, and a forked process cannot use its parent's threads.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # jsonschema would spend a second on a grammar for IRIs, which no notebook schema uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    prefer_own_kit(folder)
    # A terminal that cannot show a student's name must not stop the command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def prefer_own_kit(root: Path) -> None:
    """The course's own checks and data come before those of an installed package."""
    if (root / "binclass").is_dir() and sys.path[0] != str(root):
        sys.path.insert(0, str(root))
