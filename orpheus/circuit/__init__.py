"""Declaring a pattern, and the graph that tracing it gives."""

from orpheus.circuit.bench import Batch, Bench
from orpheus.circuit.declaration import Circuit
from orpheus.circuit.failure import Margin
from orpheus.circuit.form import Form
from orpheus.circuit.graph import Node, Operator, Probe, Wire
from orpheus.circuit.limits import Limits
from orpheus.circuit.loader import load_pattern
from orpheus.circuit.noise import Noise
from orpheus.circuit.parameter_set import ParameterSet
from orpheus.circuit.pattern import Pattern, pattern

__all__ = [
    "Batch",
    "Bench",
    "Circuit",
    "Form",
    "Limits",
    "Margin",
    "Node",
    "Noise",
    "Operator",
    "ParameterSet",
    "Pattern",
    "Probe",
    "Wire",
    "load_pattern",
    "pattern",
]
