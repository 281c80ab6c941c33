"""From the engine's output to `FheUint8` values under the client's ordinary tfhe-rs key."""

import json
import math
from typing import TYPE_CHECKING

from orpheus import _native
from orpheus.aes.levels import KeyLevels
from orpheus.aes.output import bit_target, output_log2_sigma
from orpheus.aes.server import Progress
from orpheus.circuit.declaration import KERNEL
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.operators import BootstrapKey
from orpheus.parameter_file import ParameterFile, Targets
from orpheus.parameters import Gadget, Secret
from orpheus.parameters.quantities import log2_sigma_of
from orpheus.runtime import Client, thread_count
from orpheus.runtime.files import PathLike, check_output, reading, writing
from orpheus.security.levels import DEFAULT_BITS, TFHE_RS_BITS
from orpheus.storage.places import folder_name, readable

if TYPE_CHECKING:
    from orpheus.aes.conversion_levels import Conversion

#: What an engine's set that states no targets is taken to aim at.
_DEFAULT_TARGETS = Targets(log2_perr=-128, security=128)


def conversion_key(
    client_key: PathLike,
    tfhe_key: PathLike,
    output: PathLike,
    *,
    perr: str | float | None = None,
    security: str | float | None = None,
    machine: str = "reference",
    insecure_seed: int | None = None,
    unchecked: bool = False,
) -> "Conversion":
    """Client: search the pattern `to_uint8` for these two keys, and write the server's key.

    `tfhe_key` holds a `tfhe::ClientKey` from `safe_serialize`. `perr` bounds the failure of each
    bit, and is the engine's target if not given. The new key encrypts under both secrets, so
    `security` is tfhe-rs's own curve if not given, or the engine's level where that is higher.
    A weak tfhe-rs key would give both secrets away. So unless `unchecked`, it must have 128 bits,
    or `security` if that is less.
    """
    # The server's commands need not load the search.
    from orpheus.aes.conversion_levels import Conversion
    from orpheus.generation import parameter_generation

    check_output(output, client_key, tfhe_key)
    client = Client(client_key).native
    with reading(tfhe_key) as source:
        target = _native.TfheClientKey(source)
    ring, levels = _output(target), KeyLevels.of_tfhe_key(target)
    if not unchecked:
        levels.refuse_if_weak(f"the tfhe-rs key {tfhe_key}")
        if (levels.security_bits or 0) < DEFAULT_BITS:
            levels.refuse_under(security or DEFAULT_BITS, f"the tfhe-rs key {tfhe_key}")
    engine = ParameterFile.model_validate_json(client.parameters)
    targets, (message, carry) = engine.targets or _DEFAULT_TARGETS, target.moduli
    if security is None:
        is_higher = targets.security != "tfhe-rs" and targets.security > TFHE_RS_BITS
        security = targets.security if is_higher else "tfhe-rs"
    generation = parameter_generation(
        _library_of(machine),
        machine,
        "to_uint8",
        bit_target(targets) if perr is None else perr,
        message * carry,
        arguments={"message_modulus": message, **_input(engine), **ring},
        security=security,
        runners_up=0,
        hints=False,
    )
    problem = generation.problem
    met = Targets(log2_perr=problem.log2_perr, security=problem.security.bits)
    parameters = json.dumps(ParameterFile.of(generation.parameters, met).to_json())
    with writing(output) as sink:
        try:
            target.write_conversion_key(parameters, client, sink, insecure_seed)
        except _native.FileError as error:
            raise InputError(f"{tfhe_key}: {error}") from None
    return Conversion(
        **vars(generation),
        tfhe_key=levels,
        engine=KeyLevels.of_engine(client.parameters),
        other_keys=target.other_keys,
    )


class Converter:
    """Server: a conversion key, loaded once. It works on all cores unless `threads` is given."""

    def __init__(self, conversion_key: PathLike, *, threads: int | None = None) -> None:
        self._path, count = conversion_key, thread_count(threads)
        with reading(conversion_key) as source:
            self._native = _native.AesConverter(source, count)

    @property
    def key_set(self) -> str:
        """The name of the key set whose files it converts."""
        return self._native.key_set

    def convert(self, ciphertexts: PathLike, output: PathLike, *, progress: Progress = None) -> int:
        """Write one `safe_serialize`d FheUint8 for each byte, in order. Returns their count.

        `progress` is called with the bytes done and the bytes in all.
        """
        check_output(output, ciphertexts, self._path)
        with reading(ciphertexts) as source:
            total = 0
            if source.bytes_left is not None:
                # A fault at the end of the file should not cost the minutes before it.
                total = self._native.count_bytes(source)
                source.file.seek(0)

            def steps(done: int) -> None:
                if progress is not None:
                    progress(done, max(done, total))

            with writing(output) as sink:
                return self._native.convert(source, sink, steps)


def _library_of(machine: str) -> str:
    """The kernel runs the conversion, but a machine may be calibrated for tfhe-rs alone."""
    return (
        KERNEL
        if readable("models", KERNEL, folder_name("machine", machine)).is_dir()
        else "tfhe-rs"
    )


def _input(engine: ParameterFile) -> dict[str, Argument]:
    parameters = engine.parameter_set()
    secret = parameters.circuit.probes["decryption"].wire.form.secret
    return {"in_dimension": int(secret.dimension), "in_log2_sigma": output_log2_sigma(parameters)}


def _output(target: _native.TfheClientKey) -> dict[str, Argument]:
    """tfhe-rs's failure probability holds for blocks no noisier than its own bootstrap's."""
    n, rank, degree, base_log, level, variance = target.bootstrap
    if min(n, rank, degree, level) < 1 or not (base_log * level < 64 and 0 <= variance < 1):
        raise InputError("the tfhe-rs key is damaged: its parameters cannot be right")
    ring, gadget = Secret("glwe", rank * degree, degree), Gadget(2.0**base_log, level)
    key = BootstrapKey("pbs", ring, 64, variance, Secret("lwe", n), gadget)
    published = key.rotation_noise() | {"fft_allowance": 0.0}
    log2_sigma = log2_sigma_of(float(sum(published.values())))
    return {
        "out_rank": rank,
        "out_degree": degree,
        "out_log2_sigma": math.floor(100 * log2_sigma) / 100,
    }
