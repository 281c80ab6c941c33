"""The ledger's client. Its folder has `ledger-client.json` and `program-client.key`."""

from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

from orpheus.program import Client, ClientProgram


class Ledger:
    def __init__(self, host: str, port: int, folder: Path = Path()) -> None:
        program = ClientProgram.read(folder / "ledger-client.json")
        self.address, self.client = (host, port), Client(program, folder / "program-client.key")

    def open(self, name: str) -> None:
        self.send("PUT", name)

    def deposit(self, name: str, amount: int) -> None:
        request = self.client.request({"amount": amount}, function="deposit")
        self.send("POST", name, "deposit", body=request)

    def transfer(self, payer: str, payee: str, amount: int) -> bool:
        """Whether the funds sufficed. The server does not learn that."""
        request = self.client.request({"amount": amount}, function="transfer")
        reply = self.send("POST", payer, "transfer", payee, body=request)
        return bool(self.client.decrypt(reply, function="transfer")[0]["is_done"])

    def balance(self, name: str) -> int:
        reply = self.send("GET", name, "balance")
        return int(self.client.decrypt(reply, function="balance")[0]["balance"])

    def send(self, method: str, *steps: str, body: bytes | None = None) -> bytes:
        path = "/".join(["/accounts", *(quote(step, safe="") for step in steps)])
        with closing(HTTPConnection(*self.address)) as connection:
            connection.request(method, path, body, {"Content-Type": "application/octet-stream"})
            response = connection.getresponse()
            if response.status != 200:
                raise RuntimeError(f"{method} {path}: {response.read().decode()}")
            return response.read()
