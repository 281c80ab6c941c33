"""Transciphering with the stream ciphers Kreyvium and Transistor, on the AES engine's files.

seal("kreyvium", key, "data", "data.sealed")
client = Client.generate("kreyvium-128", "client.key", "server.key")
client.encrypt_key(key, "key.tfhe")
Server("server.key", "key.tfhe").transcipher(None, "data.sealed", "data.tfhe")
client.decrypt("data.tfhe", "data")
"""

from orpheus.stream.clear import CIPHERS, decrypt, encrypt, read_key, rotations, seal
from orpheus.stream.parties import Client, Server
from orpheus.stream.trial import Trial, trial

__all__ = [
    "CIPHERS",
    "Client",
    "Server",
    "Trial",
    "decrypt",
    "encrypt",
    "read_key",
    "rotations",
    "seal",
    "trial",
]
