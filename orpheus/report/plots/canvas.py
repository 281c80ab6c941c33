"""The look that every plot shares, and writing one to a file."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from orpheus.errors import InputError
from orpheus.storage.files import write_whole

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#555555"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9")


class ImageFormat(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


def image_format(path: Path) -> ImageFormat:
    try:
        return ImageFormat(path.suffix.lower().removeprefix("."))
    except ValueError:
        raise InputError(f"cannot draw {path}: end its name with .pdf, .png or .svg") from None


@contextmanager
def canvas(path: Path, width: float = 8, height: float = 5) -> Iterator["Figure"]:
    """A figure of that size in inches, written to `path` when the block ends."""
    with drawing(image := io.BytesIO(), image_format(path), width, height) as figure:
        yield figure
    write_whole(path, image.getvalue())


@contextmanager
def drawing(
    image: io.BytesIO, kind: ImageFormat, width: float, height: float
) -> Iterator["Figure"]:
    import matplotlib
    from matplotlib.figure import Figure

    with (
        matplotlib.rc_context(
            {
                "axes.grid": True,
                "axes.axisbelow": True,
                "axes.spines.right": False,
                "axes.spines.top": False,
                "grid.alpha": 0.25,
                "legend.frameon": False,
                "svg.hashsalt": "orpheus",
                # Users' names stay text, dollar signs and all.
                "text.parse_math": False,
            }
        ),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        undated = {"CreationDate" if kind is ImageFormat.pdf else "Date": None}
        figure.savefig(image, format=kind.value, dpi=120, metadata=undated)
