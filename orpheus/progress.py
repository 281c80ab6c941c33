"""How a long call reports that it is getting on."""

from collections.abc import Callable
from typing import TypeAlias

#: Called with the steps done and the steps in all.
Progress: TypeAlias = Callable[[int, int], None]
