"""The one client and the one server. AES, the stream ciphers and programs add their own calls."""

from orpheus.runtime.client import Client
from orpheus.runtime.server import Server, thread_count

__all__ = ["Client", "Server", "thread_count"]
