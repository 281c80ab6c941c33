"""One node at a time, on a shortened key where its own would be too slow or too large."""

from collections.abc import Sequence
from dataclasses import dataclass

from orpheus.circuit import Batch, Bench, Node, Operator


def word_operations(operator: Operator) -> float:
    """A deterministic cost, so that a seed fixes what is sampled."""
    return float(sum(work.amount for work in operator.work())) + 1e4


def footprint(operator: Operator) -> float:
    """The bytes of the operator's key, or of whatever else is largest."""
    return float(max((work.footprint for work in operator.work()), default=1))


@dataclass(frozen=True)
class StandIn:
    node: Node
    operator: Operator
    #: The ratio of the node's time and noise to this operator's.
    scale: float

    @classmethod
    def within(cls, node: Node, *, key_bytes: float, operations: float = 1e30) -> "StandIn":
        whole = node.operator
        fraction = min(key_bytes / footprint(whole), operations / word_operations(whole))
        # The noise under a sparse secret is not in proportion to its length.
        source = getattr(getattr(whole, "key", None), "source", None)
        is_whole = fraction >= 1 or (source is not None and source.distribution.kind == "sparse")
        return cls(node, *((whole, 1.0) if is_whole else whole.shortened(fraction)))

    def inputs(self, bench: Bench, count: int) -> Sequence[Batch]:
        bench.batch_size = count
        return self.operator.noiseless_inputs(bench, count, *(w.form for w in self.node.inputs))

    def ms(self, bench: Bench, count: int) -> float:
        """The node's time for each of `count` executions on fresh inputs."""
        inputs = self.inputs(bench, count)
        bench.seconds = 0.0
        self.operator.run(bench, *inputs)
        return bench.seconds * 1e3 * self.scale / count
