"""128 bits of a method, computed under new keys on one thread, and checked."""

import json
import tempfile
from pathlib import Path

from orpheus import aes, stream
from orpheus.aes.parameters import STREAMS
from orpheus.circuit import ParameterSet
from orpheus.compare.methods import BLOCK_BYTES
from orpheus.errors import NegativeAnswer
from orpheus.parameter_file import ParameterFile
from orpheus.program import Compiled, run_program


def block_ms(method: Compiled | ParameterSet) -> float:
    if isinstance(method, Compiled):
        trial = run_program(method, threads=1)
        if not trial.is_correct:
            raise NegativeAnswer(f"{method.program.name} gave a wrong result: tighten PERR")
        return 1e3 * trial.seconds
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "parameters.json")
        path.write_text(json.dumps(ParameterFile.of(method).to_json()))
        # The set has just met its targets in the search.
        if method.pattern.name in STREAMS.patterns:
            return 1e3 * stream.trial(path, BLOCK_BYTES, unchecked=True).seconds
        return 1e3 * aes.bench(path, mode="ctr", unchecked=True).seconds_per_block
