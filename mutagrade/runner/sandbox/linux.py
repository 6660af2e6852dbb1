"""Confinement on Linux: capabilities, Landlock and seccomp."""

import contextlib
import ctypes
import errno
import os
import signal
from functools import cache
from pathlib import Path

from ...outcomes import Layer
from .policy import Policy

_REFUSED = """socket connect bind listen ptrace process_vm_readv process_vm_writev process_madvise pidfd_open
pidfd_getfd pidfd_send_signal tkill rt_sigqueueinfo rt_tgsigqueueinfo io_uring_setup bpf perf_event_open
userfaultfd keyctl add_key request_key unshare setns mount open_by_handle_at truncate truncate64 shmget shmat
shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl mq_open mq_unlink memfd_create ioprio_set
setpriority sched_setparam sched_setscheduler sched_setattr inotify_add_watch fanotify_init""".split()  # noqa: SIM905
# These succeed and do nothing. Landlock does not cover file metadata, and shutil.copy must
# keep working; a process that cannot leave its group cannot outlive the group's kill.
_IGNORED = """chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat
setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr setsid setpgid""".split()  # noqa: SIM905
_UNKNOWN_TO_OLD_LIBSECCOMP = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_CLONE_THREAD = 0x10000
_SIGNAL_OWNER_FCNTLS, _RISKY_IOCTLS = (8, 15), (0x8901, 0x8902, 0x5412, 0x40086602, 0x401C5820)
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> int:
    return int(_libc().prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


@cache
def available_layers() -> tuple[Layer, ...]:
    """The layers that this system supports."""
    layers = [Layer.RLIMITS, Layer.CAPABILITIES]
    with contextlib.suppress(Exception):
        import landlock

        ctypes.set_errno(0)  # the package takes any earlier errno for its own failure
        if landlock.landlock_abi_version() >= 1:
            layers.append(Layer.LANDLOCK)
    with contextlib.suppress(Exception):
        import pyseccomp  # noqa: F401 - raises without libseccomp

        # A kernel with seccomp filters gets as far as rejecting the null pointer.
        if _prctl(_PR_SET_SECCOMP, 2) == -1 and ctypes.get_errno() == errno.EFAULT:
            layers.append(Layer.SECCOMP)
    return tuple(layers)


def die_with_parent(by: signal.Signals) -> None:
    _prctl(_PR_SET_PDEATHSIG, by)


def _drop_capabilities() -> None:
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _libc().capget(header, sets)
    # Root keeps the right to read other users' files, as a mounted course needs; Landlock still binds it.
    kept = sets[1] & _CAP_DAC_READ_SEARCH
    if _libc().capset(header, (ctypes.c_uint32 * 6)(kept, kept)) or _prctl(_PR_SET_NO_NEW_PRIVS, 1):
        raise OSError(ctypes.get_errno(), "cannot drop capabilities")


def _restrict_files(policy: Policy, scratch: Path, processes: bool) -> None:
    from landlock import FSAccess, Ruleset

    def allow(path: str, rights: int) -> None:
        is_folder = os.path.isdir(path)  # noqa: PTH112 - runs for hundreds of paths in every child
        ctypes.set_errno(0)
        with contextlib.suppress(FileNotFoundError, PermissionError):
            rules.allow(path, rules=rights if is_folder else rights & file_rights)

    ctypes.set_errno(0)
    rules, file_rights = Ruleset(), int(FSAccess.all_file())
    reading = int(FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.EXECUTE)
    for path in (*policy.readable, "/proc/self"):
        allow(path, reading)
    for path in policy.listable:
        allow(path, FSAccess.READ_DIR)
    for path in (str(scratch), os.devnull):
        allow(path, FSAccess.all())
    if processes:
        allow("/dev/shm", FSAccess.all())  # multiprocessing keeps its locks there
    ctypes.set_errno(0)
    rules.apply()


def _restrict_calls(processes: bool) -> None:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    refuse, me = seccomp.ERRNO(errno.EPERM), os.getpid()

    def add(action: int, name: str, *conditions: object) -> None:
        with contextlib.suppress(OSError, ValueError):  # this architecture has no such call
            rules.add_rule(action, _UNKNOWN_TO_OLD_LIBSECCOMP.get(name, name), *conditions)

    for name in _REFUSED:
        add(refuse, name)
    for name in dict.fromkeys((*_IGNORED, *_UNKNOWN_TO_OLD_LIBSECCOMP)):
        add(seccomp.ERRNO(0), name)
    for name in ("kill", "tgkill"):
        add(refuse, name, seccomp.Arg(0, seccomp.NE, me))
    for name in ("prlimit64", "sched_setaffinity"):
        add(refuse, name, seccomp.Arg(0, seccomp.NE, 0))
    add(refuse, "sendto", seccomp.Arg(4, seccomp.NE, 0))  # a socket pair could otherwise name any local socket
    add(refuse, "sendmsg")
    add(refuse, "sendmmsg")
    add(refuse, "prctl", seccomp.Arg(0, seccomp.MASKED_EQ, 0xFFFFFFFF, _PR_SET_PDEATHSIG))
    for name, commands in (("fcntl", _SIGNAL_OWNER_FCNTLS), ("ioctl", _RISKY_IOCTLS)):
        for command in commands:
            add(refuse, name, seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, command))
    add(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be inspected; libc falls back to clone
    if not processes:
        add(refuse, "fork")
        add(refuse, "vfork")
        add(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    rules.load()


def confine(policy: Policy, scratch: Path, processes: bool) -> None:
    """Apply every layer that is available. A layer that then fails raises: it is never skipped."""
    layers = available_layers()
    if Layer.CAPABILITIES in layers:
        _drop_capabilities()
    if Layer.LANDLOCK in layers:
        _restrict_files(policy, scratch, processes)
    if Layer.SECCOMP in layers:
        _restrict_calls(processes)
