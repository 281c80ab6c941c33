"""How much memory a run may take."""

import math
import re
from contextlib import suppress
from pathlib import Path

import psutil

from orpheus.machines.fingerprint import Fingerprint


def available_bytes() -> int:
    """The free memory, within any limit on this process or its container."""
    limits = [int(psutil.virtual_memory().available)]
    with suppress(OSError, ValueError):
        group = Path("/sys/fs/cgroup")
        used = psutil.Process().memory_info().rss
        limits.append(int((group / "memory.max").read_text()) - used)
    with suppress(AttributeError, psutil.Error):
        process = psutil.Process()
        address_space = process.rlimit(psutil.RLIMIT_AS)[0]
        if address_space > 0:
            limits.append(address_space - process.memory_info().vms)
    return min(limits)


def last_cache_bytes() -> float:
    """The largest cache of a core. It is infinite where the system does not say."""
    sizes = re.findall(r"(\d+)K", Fingerprint.of_this_machine().caches)
    return max((1024.0 * int(size) for size in sizes), default=math.inf)
