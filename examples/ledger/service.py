"""The ledger as a web service, on FastAPI and SQLite. Start it with `uvicorn service:app`.

Its folder has `ledger.json` and `program-server.key`. It checks nobody's identity: put your own
authentication in front of it.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from fastapi import Body, FastAPI, HTTPException, Response

from orpheus.errors import InputError
from orpheus.program import Compiled, Server

FEE = 3
Ciphertext = Annotated[bytes, Body(media_type="application/octet-stream", max_length=100_000)]

server = Server(Compiled.read("ledger.json"), "program-server.key").load()
app = FastAPI()


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("ledger.sqlite", timeout=60)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS accounts (name PRIMARY KEY, balance)")
        database.execute("BEGIN IMMEDIATE")
        yield database


def balances(database: sqlite3.Connection, accounts: dict[str, str]) -> dict[str, bytes | None]:
    """By the names of the function's state. A new account has no bytes yet."""
    found = {}
    for state, name in accounts.items():
        row = database.execute("SELECT balance FROM accounts WHERE name = ?", [name]).fetchone()
        if row is None:
            raise HTTPException(404, f"there is no account {name}")
        (found[state],) = row
    return found


def call(function: str, accounts: dict[str, str], *requests: bytes, **public: int) -> Response:
    """No lock is held while it computes, so calls for different accounts share their batches."""
    while True:
        with transaction() as database:
            old = balances(database, accounts)
        try:
            reply = server.call(*requests, function=function, public=public, state=old)
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        with transaction() as database:
            # If another call has changed a balance meanwhile, this one is done again.
            if balances(database, accounts) == old:
                rows = [(data, accounts[state]) for state, data in reply.state.items()]
                database.executemany("UPDATE accounts SET balance = ? WHERE name = ?", rows)
                return Response(reply.data, media_type="application/octet-stream")


@app.put("/accounts/{name}")
def open_account(name: str) -> None:
    with transaction() as database:
        database.execute("INSERT OR IGNORE INTO accounts VALUES (?, NULL)", [name])


@app.post("/accounts/{name}/deposit")
def deposit(name: str, request: Ciphertext) -> Response:
    return call("deposit", {"balance": name}, request, fee=FEE)


@app.post("/accounts/{payer}/transfer/{payee}")
def transfer(payer: str, payee: str, request: Ciphertext) -> Response:
    if payer == payee:
        raise HTTPException(400, "a transfer takes two accounts")
    return call("transfer", {"payer": payer, "payee": payee}, request)


@app.get("/accounts/{name}/balance")
def balance(name: str) -> Response:
    return call("balance", {"balance": name})
