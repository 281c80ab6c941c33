"""Small, insecure parameters: the engine runs the same code on them in milliseconds."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from orpheus import aes

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="session")
def tiny():
    return SAMPLES / "tiny-insecure.json"


@pytest.fixture
def changed(tiny, tmp_path):
    """Writes the tiny set with other values, noises or top-level fields."""

    def write(values=None, noise=None, **fields):
        document = json.loads(tiny.read_text()) | fields
        document["values"] |= values or {}
        document["noise"] |= noise or {}
        path = tmp_path / "changed.json"
        path.write_text(json.dumps(document))
        return path

    return write


@dataclass
class Parties:
    folder: Path
    client: aes.Client

    @classmethod
    def generate(cls, parameters, folder, seed):
        keys = folder / "client.key", folder / "server.key"
        return cls(
            folder, aes.Client.generate(parameters, *keys, unchecked=True, insecure_seed=seed)
        )

    def server(self, key, expansion="client", threads=None):
        path = self.folder / "aes.key.tfhe"
        self.client.encrypt_key(key, path, expansion=expansion, insecure_seed=1)
        return aes.Server(self.folder / "server.key", path, threads=threads)

    def transciphered(self, server, iv, data, **options):
        (self.folder / "input").write_bytes(data)
        server.transcipher(iv, self.folder / "input", self.folder / "output.tfhe", **options)
        return self._decrypted()

    def enciphered(self, server, data):
        (self.folder / "input").write_bytes(data)
        self.client.encrypt(self.folder / "input", self.folder / "input.tfhe", insecure_seed=2)
        server.encrypt_blocks(self.folder / "input.tfhe", self.folder / "output.tfhe")
        return self._decrypted()

    def _decrypted(self):
        self.client.decrypt(self.folder / "output.tfhe", self.folder / "output")
        return (self.folder / "output").read_bytes()


@pytest.fixture(scope="session")
def parties(tiny, tmp_path_factory):
    return Parties.generate(tiny, tmp_path_factory.mktemp("aes"), seed=0)


@pytest.fixture
def new_parties(tmp_path_factory):
    return lambda parameters, seed=7: Parties.generate(
        parameters, tmp_path_factory.mktemp("aes"), seed
    )
