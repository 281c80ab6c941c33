"""AES under TFHE with an encrypted key: the client's side, the server's, and a benchmark.

    seal(aes_key, "data", "data.aes")
    client = Client.generate("aes-cbs-128", "client.key", "server.key")
    client.encrypt_key(aes_key, "aes.key.tfhe")
    Server("server.key", "aes.key.tfhe").transcipher(None, "data.aes", "data.tfhe")
    client.decrypt("data.tfhe", "data")

Every call raises `InputError` for a file that it cannot use, and then leaves its outputs as
they were.
"""

from typing import TYPE_CHECKING

from orpheus.lazy import export_lazily

if TYPE_CHECKING:
    from orpheus.aes.clear import new_key, seal, unseal
    from orpheus.aes.client import Client
    from orpheus.aes.compression import Compression
    from orpheus.aes.conversion import Converter, conversion_key
    from orpheus.aes.levels import KeyLevels
    from orpheus.aes.measure import Benchmark, bench, probe_noise
    from orpheus.aes.openssl import read_aes_key
    from orpheus.aes.server import Server
    from orpheus.aes.tfhe_key import TfheKey

export_lazily(__name__)

__all__ = [
    "Benchmark",
    "Client",
    "Compression",
    "Converter",
    "KeyLevels",
    "Server",
    "TfheKey",
    "bench",
    "conversion_key",
    "new_key",
    "probe_noise",
    "read_aes_key",
    "seal",
    "unseal",
]
