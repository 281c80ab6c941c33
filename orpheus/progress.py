"""How a long call reports that it is getting on."""

import math
import time
from collections.abc import Callable
from typing import TypeAlias

#: Called with the steps done and the steps in all.
Progress: TypeAlias = Callable[[int, int], None]


def until(deadline: float, progress: Progress) -> Progress:
    """For a job that stops at `deadline`: its total is cut to the steps that fit, at their pace."""
    if deadline == math.inf:
        return progress
    start = time.monotonic()

    def report(done: int, total: int) -> None:
        now = time.monotonic()
        fit = math.ceil(done * (deadline - now) / (now - start)) if done and now > start else total
        progress(done, min(total, done + max(fit, 1)))

    return report
