"""Telling a secret key from other files, so that no output replaces one."""

import re
from pathlib import Path

from orpheus._native import MAGIC

CLIENT_KEY, SERVER_KEY = "a client's secrets", "a server key"
TFHE_SERVER_KEY, PUBLIC_KEY = "a server key of tfhe-rs", "a public key"
STATE = "a program's state"
_STATE = re.compile(rb'\W*"format": ?"orpheus-program-state"')
#: By the kind in the header of the runtime's files.
_KINDS = {1: CLIENT_KEY, 2: SERVER_KEY, 7: CLIENT_KEY, 8: SERVER_KEY, 14: PUBLIC_KEY}
#: The type's name in the header of tfhe-rs's `safe_serialize`.
_TFHE_KEY = re.compile(rb"\w::\w*(?:Client|Secret|Private)Key")
_TFHE_SERVER_KEY = re.compile(rb"\w::CompressedServerKey")
#: An AES key in hexadecimal, alone or as `openssl enc -p` prints it, and a PEM private key.
_TEXT_KEY = re.compile(
    rb"\A\W*(?:0x)?(?:(?:[0-9a-f][\s:]*){16}){2,4}\Z|^key ?=[0-9a-f]{32}|PRIVATE KEY-----",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_BYTES = 256


def key_in(path: Path) -> str | None:
    """A description of the irreplaceable key or state that `path` may hold, or None."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except PermissionError:
        return "something that you may not read"
    if header.startswith(MAGIC):
        return _KINDS.get(int.from_bytes(header[16:20], "little"))
    if _STATE.match(header):
        return STATE
    if b"\0" in header and _TFHE_KEY.search(header):
        return CLIENT_KEY
    if b"\0" in header and _TFHE_SERVER_KEY.search(header):
        return TFHE_SERVER_KEY
    # Dropping zero bytes reads UTF-16 too. Raw bytes and bincode have no mark but their name.
    if _TEXT_KEY.search(header.replace(b"\0", b"")) or (header and path.suffix == ".key"):
        return "what looks like a secret key"
    return None
