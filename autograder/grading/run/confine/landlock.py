"""Landlock: a process gives up its access to all files but those named. It needs no privilege."""

import os
import stat
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

from autograder.grading.run.confine import libc
from autograder.grading.run.confine.places import Places

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, LIST, TRUNCATE, DEVICE_IOCTL = (1 << bit for bit in (0, 1, 2, 3, 14, 15))
READ = EXECUTE | READ_FILE | LIST
EVERYTHING = (1 << 16) - 1
ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_IOCTL
RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # Later versions know all 16.
ALL_TCP = SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
VERSION_WITH_TCP, VERSION_WITH_SCOPES = 4, 6


def version() -> int:
    return libc.call("syscall", CREATE_RULESET, None, 0, 1)


def reading_rules(places: Places) -> dict[Path, int]:
    layers = places.layers
    hidden = {path for path, is_readable in layers if not is_readable}

    def around_hidden(path: Path) -> Iterator[tuple[Path, int]]:
        # A rule cannot be taken back further down, so a folder that holds a secret is granted in pieces.
        if not any(secret.is_relative_to(path) for secret in hidden):
            yield path, READ
        elif path not in hidden:
            if path in places.searched:
                yield path, LIST
            for inner in path.iterdir():
                if not inner.is_symlink():
                    yield from around_hidden(inner)

    return dict(rule for path, is_readable in layers if is_readable for rule in around_hidden(path))


def restrict(rules: Mapping[Path, int], *, with_scopes: bool) -> None:
    known = (1 << RIGHTS_IN_VERSION.get(version(), 16)) - 1
    network = ALL_TCP if version() >= VERSION_WITH_TCP else 0
    handled = struct.pack("QQQ", known, network, SIGNALS_AND_ABSTRACT_SOCKETS if with_scopes else 0)
    ruleset = libc.call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path, rights in rules.items():
        try:
            place = os.open(path, os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        possible = known if stat.S_ISDIR(os.fstat(place).st_mode) else known & ON_FILES
        libc.call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & possible, place), 0)
        os.close(place)
    libc.call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
