"""What tells one kind of machine from another."""

import hashlib
import os
import platform
import re
from pathlib import Path

from orpheus.storage.documents import Record

#: "CPU; caches; vector instructions", in place of what the system reports. It tells apart virtual
#: machines that hide their hardware, and keeps the tests from depending on theirs.
DESCRIPTION_VARIABLE = "ORPHEUS_MACHINE_DESCRIPTION"
_VECTOR_FLAGS = ("sse2", "avx", "avx2", "fma", "avx512f", "avx512dq", "avx512ifma", "asimd", "sve")


class Fingerprint(Record):
    cpu: str
    caches: str
    vector_instructions: str
    threads: int

    @classmethod
    def of_this_machine(cls) -> "Fingerprint":
        has_affinity = hasattr(os, "sched_getaffinity")
        threads = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        if described := os.environ.get(DESCRIPTION_VARIABLE):
            cpu, caches, vectors, *_ = map(_plain, f"{described};;".split(";"))
            return cls(cpu=cpu, caches=caches, vector_instructions=vectors, threads=threads)
        facts = _first_cpu()
        cpu = facts.get("model name") or platform.processor() or platform.machine()
        # Virtual machines give one name to several generations.
        cpu += "".join(
            f" {name.removeprefix('cpu ')} {facts[name]}"
            for name in ("cpu family", "model", "CPU part")
            if name in facts
        )
        flags = facts.get("flags", facts.get("Features", "")).split()
        return cls(
            cpu=_plain(cpu),
            caches=_plain(_caches()),
            vector_instructions=_plain(" ".join(flag for flag in _VECTOR_FLAGS if flag in flags)),
            threads=threads,
        )

    @property
    def tag(self) -> str:
        """A few characters that name this kind of machine, the same in every run."""
        return hashlib.sha256(str(self).encode()).hexdigest()[:6]

    def __str__(self) -> str:
        return f"{self.cpu}; {self.caches}; {self.vector_instructions}; {self.threads} threads"


def _first_cpu() -> dict[str, str]:
    try:
        block = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return {}
    return {k.strip(): v.strip() for k, _, v in (line.partition(":") for line in block.split("\n"))}


def _caches() -> str:
    try:
        caches = [
            [(folder / name).read_text().strip() for name in ("level", "type", "size")]
            for folder in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
        ]
    except OSError:
        return ""
    return " ".join(f"L{level} {size}" for level, kind, size in caches if kind != "Instruction")


def _plain(text: str) -> str:
    """Words that no spreadsheet takes for a formula."""
    return " ".join(re.findall(r"\w[\w.()-]*", text)) or "unknown"
