"""Which sets a calibration measures: a spread over the part of the space that searches visit."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.search.problem import Space, secure_set
from orpheus.search.space import Variant, gadget_variables, variants
from orpheus.security import SecurityLevel

#: With more noise than this a set cannot carry one bit, and its errors wrap around the torus.
_MAX_VARIANCE = 2.0**-10
_ATTEMPTS = 400
Item = TypeVar("Item")


class Sampler:
    """Set number i is always the same, so a run can resume. P does not narrow the spread."""

    def __init__(
        self, pattern: Pattern, arguments: Mapping[str, Argument], space: Space, seed: int
    ) -> None:
        self.pattern, self.arguments, self.seed = pattern, arguments, seed
        self.variants = variants(pattern, arguments, space, unasked=True)
        has_gaussian = space.limits.has_sampler("gaussian")
        self.security = SecurityLevel(distribution="gaussian" if has_gaussian else "tuniform")

    def sample(self, index: int) -> ParameterSet:
        first = self._stratified(self.variants, index, 0)
        # Ranges may leave one variant without a secure set. Another is then sampled instead.
        for variant in sorted(self.variants, key=lambda each: each is not first):
            if (found := self._sample_of(variant, index)) is not None:
                return found
        raise InputError(
            f"no secure set in these ranges suits pattern {self.pattern.name}: widen them"
        )

    def _sample_of(self, variant: Variant, index: int) -> ParameterSet | None:
        random = np.random.default_rng([self.seed, index])
        options: dict[tuple[str, ...], Sequence[tuple[int, ...]]] = {
            gadget_variables(name): variant.gadget_options(name, usual=True)
            or variant.gadget_options(name)
            for name in variant.outline.gadgets
        }
        for name in variant.shape_variables:
            options[name,] = [(value,) for value in variant.ranges[name].usual_values]

        def drawn(names: tuple[str, ...]) -> dict[str, int]:
            return dict(
                zip(names, options[names][int(random.integers(len(options[names])))], strict=True)
            )

        values = {name: value for names in options for name, value in drawn(names).items()}
        # The cost of a word depends most on the ring's degree, so the degrees are stratified.
        degrees = [n for n in variant.shape_variables if variant.ranges[n].powers_of_two]
        for salt, name in enumerate(degrees, 1):
            values[name] = self._stratified(variant.ranges[name].usual_values, index, salt)
        flaws, groups = self._flaws(variant, values), list(options)
        for attempt in range(_ATTEMPTS if groups else 0):
            if flaws == (0, 0, 0):
                break
            names = groups[random.integers(len(groups))]
            if names[0] not in degrees[:1] or attempt > _ATTEMPTS // 2:
                changed = values | drawn(names)
                if (fewer := self._flaws(variant, changed)) < flaws:
                    values, flaws = changed, fewer
        if flaws[0]:
            return None
        return secure_set(
            self.pattern, self.arguments, {**values, **variant.choices}, self.security
        )

    def _flaws(self, variant: Variant, values: Mapping[str, int]) -> tuple[int, int, float]:
        """The violated requirements and soft constraints, and the excess noise, in order of
        importance.
        """
        circuit = self.pattern.trace(
            self.arguments,
            {**values, **variant.choices},
            lambda key, dimension, log2_q, secret, degree: self.security.under(secret).variance(
                dimension, log2_q, degree
            ),
        )
        musts = [
            *circuit.requirements.values(),
            *map(self.security.protects, circuit.keys.values()),
        ]
        excess = sum(
            math.log2(max(float(probe.wire.noise.variance) / _MAX_VARIANCE, 1))
            for probe in circuit.probes.values()
        )
        return (
            sum(not holds for holds in musts),
            sum(not h for h in circuit.soft_constraints),
            excess,
        )

    def _stratified(self, items: Sequence[Item], index: int, salt: int) -> Item:
        """Each item once in every len(items) consecutive samples, in a shuffled order."""
        block, place = divmod(index, len(items))
        order = np.random.default_rng([self.seed, block, salt]).permutation(len(items))
        return items[int(order[place])]
