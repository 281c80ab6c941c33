"""The client: it makes the keys, and alone can decrypt."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from orpheus import _native
from orpheus.runtime.files import PathLike, reading, writing_keys


class Client:
    """The holder of a client key file: a cipher's, or with `program` that program's.

    Randomness comes from the system. `insecure_seed` replaces it, for tests only.
    """

    def __init__(
        self, client_key: PathLike, program: _native.ProgramProtocol | None = None
    ) -> None:
        self.path = Path(client_key)
        with reading(client_key) as source:
            self.native = program.read_client(source) if program else _native.Client(source)

    @classmethod
    def _generate(
        cls,
        plan: Callable[[], _native.KeyPlan],
        client_key: PathLike,
        server_key: PathLike,
        *,
        imported: "Client | None" = None,
        replace: bool,
        insecure_seed: int | None,
    ) -> Self:
        """`plan` may be slow to judge its parameters, so it is called once the paths are held."""
        client, others = cls.__new__(cls), [imported.path] if imported else []
        client.path = Path(client_key)
        with writing_keys(client_key, server_key, *others, replace=replace) as sinks:
            other = imported.native if imported else None
            client.native = _native.Client.generate(plan(), other, sinks, insecure_seed)
        return client

    @property
    def key_set(self) -> str:
        """The name that all files of one key generation share."""
        return self.native.key_set
