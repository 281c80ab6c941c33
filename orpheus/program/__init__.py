"""Programs: from a function or a netlist to checked parameters and an encrypted run."""

from typing import TYPE_CHECKING

from orpheus.lazy import export_lazily

if TYPE_CHECKING:
    from orpheus.program.builder import Builder
    from orpheus.program.client import Client, Sender
    from orpheus.program.client_program import ClientProgram
    from orpheus.program.compiled import Compiled
    from orpheus.program.compiler import METHODS, Compilation, compile_program
    from orpheus.program.declaration import Declaration, program
    from orpheus.program.functions import (
        array,
        equal,
        join,
        less,
        maximum,
        minimum,
        split,
        table,
        where,
    )
    from orpheus.program.gadgets import Gadget, Gadgets, find_gadgets
    from orpheus.program.loader import load_program
    from orpheus.program.models import CompiledModel, QuantisedModel, compile_model, quantise_model
    from orpheus.program.retest import Retest, retest
    from orpheus.program.server import Reply, Server
    from orpheus.program.source import Program
    from orpheus.program.trial import Trial, run_program
    from orpheus.program.values import Value

export_lazily(__name__)

__all__ = [
    "METHODS",
    "Builder",
    "Client",
    "ClientProgram",
    "Compilation",
    "Compiled",
    "CompiledModel",
    "Declaration",
    "Gadget",
    "Gadgets",
    "Program",
    "QuantisedModel",
    "Reply",
    "Retest",
    "Sender",
    "Server",
    "Trial",
    "Value",
    "array",
    "compile_model",
    "compile_program",
    "equal",
    "find_gadgets",
    "join",
    "less",
    "load_program",
    "maximum",
    "minimum",
    "program",
    "quantise_model",
    "retest",
    "run_program",
    "split",
    "table",
    "where",
]
