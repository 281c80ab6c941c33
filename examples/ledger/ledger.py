"""Encrypted balances. The server keeps one for each account, and never sees an amount."""

from orpheus.program import minimum, program, where

MOST = 2**32 - 1


@program
def deposit(b, free_from: int = 10_001):
    balance = b.state("balance", 0, MOST)
    fee = b.integer("fee", 0, 100, public=True)
    amount = b.integer("amount", 100, 10_000)
    fee = where(amount >= free_from, 0, fee)
    b.update("balance", minimum(balance + amount - fee, MOST))


@program
def transfer(b):
    payer, payee = b.state("payer", 0, MOST), b.state("payee", 0, MOST)
    amount = b.integer("amount", 0, 10_000)
    is_done = (amount <= payer) & (payee + amount <= MOST)
    b.update("payer", where(is_done, payer - amount, payer))
    b.update("payee", where(is_done, payee + amount, payee))
    b.output("is_done", is_done)


@program
def balance(b):
    b.output("balance", b.state("balance", 0, MOST))
