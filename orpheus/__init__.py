"""ORPHEUS: secure, correct and fast TFHE parameters."""

import sys

from orpheus.released import Forwarder

sys.meta_path.append(Forwarder())
