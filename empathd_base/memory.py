"""How much main memory this process may still take."""

from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # Outside a container, or "max".
        return min(free, int(_CONTAINER_LIMIT.read_text()))
    return free
