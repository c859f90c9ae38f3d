"""Namespaces: the notebook sees only its own processes, no network, and a file system made for it."""

import os
import signal
import struct
import subprocess
from pathlib import Path

from autograder.grading.run.confine import libc
from autograder.grading.run.confine.places import DEVICES, Places
from autograder.grading.run.scratch import Scratch

MOUNTS, IPC, USERS, PROCESSES, NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
NO_SUID_DEVICES_OR_PROGRAMS, BIND, RECURSIVE, PRIVATE = 0b1110, 0x1000, 0x4000, 0x40000
MOUNT_SETATTR, READ_ONLY, WHOLE_TREE = 442, 1, 0x8000
# Inside, these lead to the scratch folder.
TEMPORARY = (Path("/tmp"), Path("/dev/shm"))
TERMINALS = Path("/dev/pts")
DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "fd/0",
    "/dev/stdout": "fd/1",
    "/dev/stderr": "fd/2",
    "/dev/ptmx": "pts/ptmx",
}


def enclose_children() -> "subprocess.Popen[bytes]":
    """Later children get process numbers of their own, and all die with the process that is returned."""
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", USERS | PROCESSES)
    for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
        Path("/proc/self", name).write_text(text)
    # `cat` waits until our end of its pipe closes. By ignoring SIGCHLD it also clears away orphans.
    previous = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    first = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    signal.signal(signal.SIGCHLD, previous)
    return first


def enter(places: Places, scratch: Scratch) -> None:
    libc.call("unshare", MOUNTS | IPC | NETWORK)
    libc.call("mount", None, "/", None, RECURSIVE | PRIVATE, None)
    root = str(scratch.root / "root")
    _mount("tmpfs", root)
    for path in TEMPORARY:
        _bind(scratch.temporary, f"{root}{path}")
    for path, is_readable in places.layers:
        if is_readable:
            _bind(path, f"{root}{path}")
        elif path.is_dir():
            _mount("tmpfs", f"{root}{path}")
        else:
            _bind(Path(os.devnull), f"{root}{path}")
    for path in (*DEVICES, scratch.root):
        _bind(path, f"{root}{path}", BIND)
    _mount("proc", f"{root}/proc", "hidepid=ptraceable", NO_SUID_DEVICES_OR_PROGRAMS)
    _mount("devpts", f"{root}{TERMINALS}", "newinstance,ptmxmode=0666,max=16")
    os.chroot(root)
    os.chdir("/")
    links = {str(link): str(target) for link, target in places.links.items()}
    for link, target in (links | DEVICE_LINKS).items():
        if not os.path.lexists(link):
            os.makedirs(os.path.dirname(link), exist_ok=True)
            os.symlink(target, link)
    _change("/", WHOLE_TREE, add=READ_ONLY)
    for path in (*TEMPORARY, scratch.root):
        _change(str(path), 0, drop=READ_ONLY)


def _mount(kind: str, target: str, options: str = "", flags: int = 0) -> None:
    os.makedirs(target, exist_ok=True)
    libc.call("mount", kind, target, kind, flags, options)


def _bind(source: Path, target: str, flags: int = BIND | RECURSIVE) -> None:
    if source.is_dir():
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        Path(target).touch()
    libc.call("mount", source, target, None, flags, None)


def _change(path: str, flags: int, *, add: int = 0, drop: int = 0) -> None:
    attributes = struct.pack("QQQQ", add, drop, 0, 0)
    libc.call("syscall", MOUNT_SETATTR, -1, path, flags, attributes, len(attributes))
