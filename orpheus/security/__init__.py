"""How hard an LWE instance is, and how much noise a level of security takes."""

from orpheus.security.instance import LweInstance, NotJudged
from orpheus.security.judge import ring_security_of, security_of
from orpheus.security.levels import SecurityLevel
from orpheus.security.table import Security, security_table

__all__ = [
    "LweInstance",
    "NotJudged",
    "Security",
    "SecurityLevel",
    "ring_security_of",
    "security_of",
    "security_table",
]
