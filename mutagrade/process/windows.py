"""Process trees on Windows. A job object ends a child with all that it started, also if the judge is killed."""

import ctypes
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

import psutil

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS, _KILL_ON_JOB_CLOSE = 9, 0x2000
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x0101

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = ctypes.c_void_p
_jobs: dict[int, ctypes.c_void_p] = {}


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("classes", ctypes.c_uint32 * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def start_group(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    # It starts suspended, or a venv's launcher could start the interpreter before it is in the job.
    process = subprocess.Popen(
        command, creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP, **options
    )
    job = _jobs[process.pid] = ctypes.c_void_p(_kernel.CreateJobObjectW(None, None))
    handle = ctypes.c_void_p(_kernel.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, process.pid))
    limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
    _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
    is_assigned = _kernel.AssignProcessToJobObject(job, handle)
    _kernel.CloseHandle(handle)
    if not is_assigned:
        process.kill()
        raise ctypes.WinError(ctypes.get_last_error())
    psutil.Process(process.pid).resume()
    return process


def kill_group(pid: int) -> None:
    if job := _jobs.pop(pid, None):
        _kernel.TerminateJobObject(job, 1)
        _kernel.CloseHandle(job)


def is_running(pid: int) -> bool:
    return pid in _jobs


def limit_resources(memory_mb: int, file_mb: int) -> None:
    """Windows has no rlimits. The judge watches memory and files from outside."""
