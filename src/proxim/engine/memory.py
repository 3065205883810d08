"""Refusing a result that memory cannot hold, before it is attempted."""

from contextlib import suppress
from pathlib import Path

from proxim.errors import InputError

_ALWAYS_FITS = 2**28


def available_bytes() -> int:
    """The memory that this process can still take: the least that the machine, its container and its limits allow."""
    import psutil

    room = [psutil.virtual_memory().available]
    process = psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        room.append(limit - process.memory_info().vms)
    with suppress(OSError, ValueError):
        room.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    return max(0, min(room))


def require_memory(size: int, what: str, remedy: str) -> None:
    """Raise an InputError if `size` bytes are not free."""
    if size > _ALWAYS_FITS and size > (free := available_bytes()):
        raise InputError(f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}")


def require_room_for_copy(size: int) -> None:
    """The same for `size` bytes of rows in the form that a kernel reads."""
    require_memory(size, "A working copy of the rows", "Pass them as a .npy file, which is read in blocks.")
