"""Checking that an operation fits in memory before it starts."""

from math import ceil
from pathlib import Path

import psutil

from fuzzysel.core.errors import InputError

_CONTAINER_LIMIT_PATH = Path("/sys/fs/cgroup/memory.max")
_MAX_UNCHECKED_BYTES = 1e8  # smaller requests are assumed to fit, which saves the system calls


def get_available_memory() -> int:
    """Return the bytes that this process may still allocate, under the machine's, container's and process's limits."""
    process = psutil.Process()
    usage = process.memory_info()
    available_bytes = int(psutil.virtual_memory().available)
    if hasattr(psutil, "RLIMIT_AS"):
        address_space_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space_limit != psutil.RLIM_INFINITY:
            available_bytes = min(available_bytes, address_space_limit - usage.vms)
    if _CONTAINER_LIMIT_PATH.exists():
        container_limit = _CONTAINER_LIMIT_PATH.read_text().strip()
        if container_limit.isdigit():  # otherwise "max"
            available_bytes = min(available_bytes, int(container_limit) - usage.rss)
    return available_bytes


def fits_in_memory(n_bytes: float) -> bool:
    """Return whether `n_bytes` is at most the available memory."""
    return n_bytes <= _MAX_UNCHECKED_BYTES or n_bytes <= get_available_memory()


def require_memory(n_bytes: float, operation: str) -> None:
    """Raise InputError, naming `operation`, if `n_bytes` exceeds the available memory."""
    if n_bytes <= _MAX_UNCHECKED_BYTES:
        return
    available_bytes = get_available_memory()
    if n_bytes > available_bytes:
        # One decimal, rounded in opposite directions so that the two numbers differ.
        required_gb = ceil(n_bytes / 1e8) / 10
        available_gb = max(available_bytes, 0) // 10**8 / 10
        raise InputError(
            f"{operation} needs about {required_gb:,} GB of memory, and {available_gb:,} GB is available"
        )
