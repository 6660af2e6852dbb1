"""Confinement on Linux: capabilities, Landlock and seccomp."""

import contextlib
import ctypes
import errno
import importlib
import os
import select
import shutil
import signal
import struct
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from .. import timeouts
from . import users
from .outcomes import Layer
from .policy import Policy

if TYPE_CHECKING:
    from landlock import Ruleset

_REFUSED = """ptrace process_vm_readv process_vm_writev process_madvise pidfd_open
pidfd_getfd pidfd_send_signal tkill rt_sigqueueinfo rt_tgsigqueueinfo io_uring_setup bpf perf_event_open
userfaultfd keyctl add_key request_key unshare setns mount open_by_handle_at truncate truncate64 shmget shmat
shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl mq_open mq_unlink memfd_create ioprio_set
setpriority sched_setparam sched_setscheduler sched_setattr inotify_add_watch fanotify_init""".split()  # noqa: SIM905
# These succeed and do nothing. Landlock does not cover file metadata, and shutil.copy must
# keep working; a process that cannot leave its group cannot outlive the group's kill.
_IGNORED = """chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat
setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr setsid setpgid""".split()  # noqa: SIM905
_UNKNOWN_TO_OLD_LIBSECCOMP = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "file_setattr": 469}

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _BPF_INSTRUCTION_BYTES = 22, 2, 8
_ANY_PID = 0x5A3C_A5C3  # This is above every real id, and unlike any other part of the filter.
_CLONE_THREAD, _CLONE_NEWUSER, _CLONE_NEWNET = 0x10000, 0x10000000, 0x40000000
_QUERY_PERSONALITY, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x40000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_AF_INET, _AF_INET6, _SOCK_DGRAM = 2, 10, 2
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF, _LANDLOCK_SCOPE_SIGNAL = 444, 446, 2
_O_PATH = 0o10000000
_SIGNAL_OWNER_FCNTLS, _RISKY_IOCTLS = (8, 15), (0x8901, 0x8902, 0x5412, 0x40086602, 0x401C5820)
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> int:
    return int(_libc().prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def _succeeds_in_a_fork(action: Callable[[], object]) -> bool:
    """A kernel, a container or a build of Python may each refuse a layer, so the only test is to try it."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # Python warns of threads, but the fork needs none of their locks.
        pid = os.fork()
    if pid == 0:
        try:
            action()
            os.write(writing, b"+")
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as answer:
        has_answered = select.select([answer], [], [], timeouts.SERVER_START)[0]
        succeeded = bool(has_answered and answer.read(1))
    with contextlib.suppress(ChildProcessError, ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return succeeded


def _try_landlock() -> None:
    _forbid_new_privileges()
    _ruleset(["/usr"], [], [os.devnull]).apply()


def _try_seccomp() -> None:
    _restrict_calls(processes=True, loopback=False)


@cache
def available_layers() -> tuple[Layer, ...]:
    """Returns the layers that really start on this system."""
    vars(os).setdefault("O_PATH", _O_PATH)  # The landlock package needs it, and some builds of Python lack it.
    for library in ("landlock", "pyseccomp"):  # They are imported here, so that each fork has them.
        with contextlib.suppress(Exception):  # Importing pyseccomp raises without libseccomp.
            importlib.import_module(library)
    trials = {Layer.CAPABILITIES: _drop_capabilities, Layer.LANDLOCK: _try_landlock, Layer.SECCOMP: _try_seccomp}
    if _succeeds_in_a_fork(lambda: [trial() for trial in trials.values()]):
        return (Layer.RLIMITS, *trials)
    return (Layer.RLIMITS, *(layer for layer, trial in trials.items() if _succeeds_in_a_fork(trial)))


def _isolate_network() -> None:
    """Moves to a network of this process's own, which holds nothing but a loopback interface."""
    import fcntl
    import socket

    user, group = os.getuid(), os.getgid()
    if _libc().unshare(_CLONE_NEWNET):  # This needs root, or else a user namespace.
        if _libc().unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


@cache
def can_isolate_network() -> bool:
    importlib.import_module("socket")
    return _succeeds_in_a_fork(_isolate_network)


def can_switch_user(needed: Iterable[Path]) -> bool:
    return _succeeds_in_a_fork(lambda: users.try_own_user(needed))


@contextlib.contextmanager
def fixed_addresses() -> Iterator[None]:
    """A program that this thread starts gets the same addresses, and so the same ids, on every run.

    Where that is refused, as in Docker by default, nothing changes.
    """
    usual = _libc().personality(ctypes.c_ulong(_QUERY_PERSONALITY))
    _libc().personality(ctypes.c_ulong(max(usual, 0) | _ADDR_NO_RANDOMIZE))
    try:
        yield
    finally:
        _libc().personality(ctypes.c_ulong(max(usual, 0)))


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _drop_capabilities() -> None:
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _libc().capget(header, sets)
    # Root keeps the right to read other users' files, as a mounted course needs; Landlock still binds it.
    kept = sets[1] & _CAP_DAC_READ_SEARCH
    if _libc().capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError(ctypes.get_errno(), "cannot drop capabilities")
    _forbid_new_privileges()


def _forbid_new_privileges() -> None:
    if _prctl(_PR_SET_NO_NEW_PRIVS, 1):
        raise OSError(ctypes.get_errno(), "cannot give up new privileges")


def _rules(paths: Iterable[str], rights: int) -> list[tuple[str, int]]:
    from landlock import FSAccess

    on_files = int(rights & FSAccess.all_file())
    return [(path, int(rights) if Path(path).is_dir() else on_files) for path in paths]


@cache
def _reading_rules(readable: tuple[str, ...], listable: tuple[str, ...]) -> list[tuple[str, int]]:
    from landlock import FSAccess

    reading = FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.EXECUTE
    return _rules((*readable, "/proc/self"), reading) + _rules(listable, FSAccess.READ_DIR)


def _ruleset(
    readable: Iterable[str], listable: Iterable[str], writable: Iterable[str], of_job: Iterable[str] = ()
) -> "Ruleset":
    """`of_job` are readable too."""
    from landlock import FSAccess, Ruleset

    ctypes.set_errno(0)
    ruleset = Ruleset()
    own = _rules(writable, FSAccess.all()) + _rules(of_job, FSAccess.READ_FILE | FSAccess.READ_DIR)
    for path, rights in _reading_rules(tuple(readable), tuple(listable)) + own:
        ctypes.set_errno(0)
        with contextlib.suppress(FileNotFoundError, PermissionError):
            ruleset.allow(path, rules=rights)
    ctypes.set_errno(0)
    return ruleset


@cache
def _call_filter(processes: bool, loopback: bool, signals_are_scoped: bool) -> bytes:
    """Returns the BPF program for a process whose id is _ANY_PID. Compiling takes far longer than loading."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    refuse, me = seccomp.ERRNO(errno.EPERM), _ANY_PID

    def add(action: int, name: str, *conditions: object) -> None:
        with contextlib.suppress(OSError, ValueError):  # This architecture may have no such call.
            rules.add_rule(action, _UNKNOWN_TO_OLD_LIBSECCOMP.get(name, name), *conditions)

    for name in _REFUSED:
        add(refuse, name)
    for name in dict.fromkeys((*_IGNORED, *_UNKNOWN_TO_OLD_LIBSECCOMP)):
        add(seccomp.ERRNO(0), name)
    if not (processes and signals_are_scoped):
        for name in ("kill", "tgkill"):
            add(refuse, name, seccomp.Arg(0, seccomp.NE, me))
    for name in ("prlimit64", "sched_setaffinity"):
        add(refuse, name, seccomp.Arg(0, seccomp.NE, 0))
    if loopback:
        # Only TCP and UDP are allowed, since a Unix socket could reach any service of the machine by its path.
        for family in set(range(_AF_INET6)) - {_AF_INET}:
            add(refuse, "socket", seccomp.Arg(0, seccomp.MASKED_EQ, 0xFFFFFFFF, family))
        add(refuse, "socket", seccomp.Arg(0, seccomp.GT, _AF_INET6))
        add(refuse, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, _SOCK_DGRAM, _SOCK_DGRAM))
    else:
        for name in ("socket", "connect", "bind", "listen", "sendmsg", "sendmmsg"):
            add(refuse, name)
        add(refuse, "sendto", seccomp.Arg(4, seccomp.NE, 0))  # A socket pair could otherwise name any local socket.
    add(refuse, "prctl", seccomp.Arg(0, seccomp.MASKED_EQ, 0xFFFFFFFF, _PR_SET_PDEATHSIG))
    # Before Linux 6.2, Landlock lets a file be emptied as it is opened for reading.
    for name, flags in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            add(refuse, name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode))
    add(seccomp.ERRNO(errno.ENOSYS), "openat2")
    for name, commands in (("fcntl", _SIGNAL_OWNER_FCNTLS), ("ioctl", _RISKY_IOCTLS)):
        for command in commands:
            add(refuse, name, seccomp.Arg(1, seccomp.MASKED_EQ, 0xFFFFFFFF, command))
    add(seccomp.ERRNO(errno.ENOSYS), "clone3")  # Its flags cannot be inspected, and libc falls back to clone.
    if not processes:
        add(refuse, "fork")
        add(refuse, "vfork")
        add(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    reading, writing = os.pipe()  # A pipe holds many times the size of such a program.
    with os.fdopen(writing, "wb") as output:
        rules.export_bpf(output)
    with os.fdopen(reading, "rb") as file:
        return file.read()


def _restrict_calls(*, processes: bool, loopback: bool, signals_are_scoped: bool = False) -> None:
    program = _call_filter(processes, loopback, signals_are_scoped)
    program = program.replace(struct.pack("I", _ANY_PID), struct.pack("I", os.getpid()))
    instructions = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // _BPF_INSTRUCTION_BYTES, ctypes.addressof(instructions))
    _forbid_new_privileges()
    if _libc().prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), described, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot load the seccomp filter")


def prepare(policy: Policy) -> None:
    """Works out once, in a server, what each of its children would need to confine itself."""
    users.open_up(policy.readable, policy.guarded, policy.clearance)
    if Layer.LANDLOCK in available_layers():
        os.close(_ruleset(policy.readable, policy.listable, [os.devnull])._fd)  # This only fills the caches.
        can_limit_writes()
    if Layer.SECCOMP in available_layers():
        for signals_are_scoped in {False, policy.processes}:
            _call_filter(policy.processes, policy.loopback, signals_are_scoped)
    if policy.loopback:
        importlib.import_module("socket")


def _scope_signals() -> bool:
    """Lets this process signal those that it starts, and no others. This needs the Landlock of Linux 6.12."""
    attributes = (ctypes.c_uint64 * 3)(0, 0, _LANDLOCK_SCOPE_SIGNAL)
    ruleset = _libc().syscall(_LANDLOCK_CREATE_RULESET, attributes, ctypes.c_size_t(ctypes.sizeof(attributes)), 0)
    if ruleset < 0:
        return False
    is_scoped = _libc().syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return bool(is_scoped)


def _copy_where_moving_is_refused() -> None:
    """The first Landlock refuses to move a file to another folder, as if that lay on another disk."""

    def moving(move: Callable[..., None]) -> Callable[..., None]:
        def call(src: str, dst: str, **folders: object) -> None:
            try:
                move(src, dst, **folders)
            except OSError as error:
                if error.errno != errno.EXDEV or any(each is not None for each in folders.values()):
                    raise
                if Path(src).is_dir() and not Path(src).is_symlink():
                    shutil.copytree(src, dst, symlinks=True, dirs_exist_ok=not any(Path(dst).glob("*")))
                    shutil.rmtree(src)
                else:
                    Path(dst).unlink(missing_ok=True)
                    shutil.copyfile(src, dst, follow_symlinks=False)
                    Path(src).unlink()

        return call

    vars(os).update(rename=moving(os.rename), replace=moving(os.replace))


def confine(policy: Policy, scratch: Path, readable: Sequence[str], writable: Sequence[str]) -> None:
    """Applies every layer that is available. A layer that then fails raises, and is never skipped."""
    layers = available_layers()
    signals_are_scoped = False
    if policy.loopback and Layer.SECCOMP in layers:
        _isolate_network()
    if policy.guarded:
        users.become_own_user(scratch, policy.clearance)
        die_with_parent()  # A change of user cancels the earlier request.
    if Layer.CAPABILITIES in layers:
        _drop_capabilities()
    if Layer.LANDLOCK in layers:
        _forbid_new_privileges()
        _ruleset(policy.readable, policy.listable, [str(scratch), os.devnull, *writable], readable).apply()
        if not can_limit_writes():
            _copy_where_moving_is_refused()
        signals_are_scoped = policy.processes and _scope_signals()
    if Layer.SECCOMP in layers:
        _restrict_calls(processes=policy.processes, loopback=policy.loopback, signals_are_scoped=signals_are_scoped)


@cache
def can_limit_writes() -> bool:
    if Layer.LANDLOCK not in available_layers():
        return False
    from landlock import FSAccess

    ctypes.set_errno(0)
    return FSAccess.REFER in FSAccess.all()  # Without that right, no file can be moved to another folder.


def limit_writes_of_thread(writable: Iterable[str]) -> None:
    from landlock import FSAccess, Ruleset

    unrestricted = FSAccess.EXECUTE | FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV
    on_folders = FSAccess.all() & ~unrestricted
    on_files = on_folders & FSAccess.all_file()
    # Terminals and the like can be written, but no entry can be added.
    rules = dict.fromkeys(("/dev", "/proc"), on_files)
    rules |= {path: on_folders if Path(path).is_dir() else on_files for path in ("/dev/shm", *writable)}
    ruleset = Ruleset(on_folders)
    try:
        for path, rights in rules.items():
            ctypes.set_errno(0)
            with contextlib.suppress(FileNotFoundError, PermissionError):
                ruleset.allow(path, rules=rights)
        ctypes.set_errno(0)
        ruleset.apply()
    finally:
        os.close(ruleset._fd)
