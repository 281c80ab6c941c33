"""A small circuit to put single operators in, and run on real ciphertexts."""

from collections import defaultdict

import numpy as np

from orpheus.circuit import Circuit, Form
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.operators import (
    automorphism_keys,
    automorphism_packing,
    bootstrap_key,
    modulus_switch,
    packing,
    packing_key,
)
from orpheus.parameters import Gaussian

QUIET = Gaussian(2.0)


def assert_leads(part, whole, share):
    """A case tests only a term that leads. This reads no ciphertext: mutate_noise.py skips it."""
    assert part > share * whole


class AverageBench(NativeBench):
    """Half of each secret's bits are set, so that a few keys stand for the average one."""

    def bits(self, secret):
        if secret.parent is not None:
            return super().bits(secret)
        half = np.arange(int(secret.dimension), dtype=np.uint64) % 2
        return self.once(("average", secret.name), lambda: self.random.permutation(half))


def typical_variance(probe):
    """The declared variance, less its two known bounds: the FFT's worst plan, and small digits."""
    variance = 0.0
    for source, term in probe.wire.noise.terms().items():
        if source.term == "key_noise":
            base, level = probe.wire.circuit.nodes[source.node].operator.key.gadget
            term *= 1 - (level - 1) * base / (4 * (base + 1)) / (level * (base**2 + 2) / 12)
        variance += term * (source.term != "fft_allowance")
    return variance


class Rig:
    """A short secret of average weight and a ring, with a rotation key and a packing key."""

    def __init__(self, noise=QUIET, **values):
        gadgets = {"pbs_base_log": 20, "pbs_level": 1, "pack_base_log": 20, "pack_level": 1}
        gadgets |= {"trace_base_log": 16, "trace_level": 2}
        values = {"n": 16, "k": 1, "N": 512} | gadgets | values
        self.noise = defaultdict(lambda: noise)
        self.circuit = c = Circuit(values, lambda *_: noise.variance)
        self.short = c.lwe_secret("lwe").stand_in(values["n"])
        self.ring = c.ring_secret("glwe")
        self.pbs = bootstrap_key(c, "pbs", self.short, self.ring)
        self.packer = packing_key(c, "pack", self.ring, self.ring)
        self.trace = automorphism_keys(c, "trace", self.ring)

    def pack(self, way, tables, index, kind):
        if way == "keyswitch":
            return packing(tables, self.packer, index, kind)
        return automorphism_packing(tables, self.trace, index, kind)

    def input(self, encoding, secret=None):
        return self.circuit.loop(Form(secret or self.short), encoding.plaintexts)

    def switched(self, encoding, kind="centered"):
        return modulus_switch(self.input(encoding), self.pbs, kind)

    def run(self, count, seed):
        """Every wire's batch, from noiseless encryptions of random messages."""
        bench = NativeBench(self.noise, seed)
        bench.batch_size = count
        batches = {
            wire: bench.noiseless(wire.form, bench.random.choice(plaintexts, count))
            for wire, plaintexts in self.circuit.loops.items()
        }
        for node in self.circuit.nodes.values():
            outputs = node.operator.run(bench, *(batches[wire] for wire in node.inputs))
            batches.update(zip(node.outputs, outputs, strict=True))
        return bench, batches

    def measured(self, wires, count, keys=4):
        runs = [self.run(count, seed) for seed in range(keys)]
        squares = [[bench.errors(batches[w]) ** 2 for w in wires] for bench, batches in runs]
        return np.mean(squares, axis=(0, 2))
