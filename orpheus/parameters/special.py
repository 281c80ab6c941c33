"""SciPy's special functions, imported at their first call: that takes longer than a client runs.

Write `special.zeta(2)`. `from … import zeta` would import it at once.
"""

from typing import TYPE_CHECKING

from orpheus.lazy import export_lazily

if TYPE_CHECKING:
    from scipy.special import lambertw, log_ndtr, ndtri_exp, zeta

export_lazily(__name__)

__all__ = ["lambertw", "log_ndtr", "ndtri_exp", "zeta"]
