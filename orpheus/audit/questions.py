"""Whether a verdict stands under every reading of a file, and what to ask where it does not."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from orpheus.assessment import Assessment, assess
from orpheus.audit.causes import claimed_failure, missed_claims, missed_loose_claims
from orpheus.audit.stated import Gap, Reading, StatedSet, Unjudged

_VERDICTS = "holds", "may miss a figure in free text", "misses its claims"


def questions(stated: StatedSet) -> Iterator[Unjudged]:
    """One question for each missing field whose value changes the verdict."""
    judged = [(reading, *_verdict(stated, reading)) for reading in stated.readings]
    # The nearest pairs come first. Where some readings are not plausible, none may differ by one.
    pairs = [(a, b) for a, b in product(judged, repeat=2) if a[1] < b[1]]
    pairs.sort(key=lambda pair: len(_differences(pair[0][0], pair[1][0])))
    asked = set[Gap]()
    for (better, good, its_figure), (worse, bad, other_figure) in pairs:
        gaps = _differences(better, worse)
        for gap in gaps if len(gaps) == 1 or not asked else ():
            if gap not in asked:
                asked.add(gap)
                beside = [f" and {x}" for each, x in worse.choices.items() if each != gap]
                is_usual = {**stated.readings[0].choices, gap: ""} == {**worse.choices, gap: ""}
                reason = (
                    f"{stated.place}: the verdict on {stated.name} depends on {gap.meaning}, which "
                    f"is not given. It {_VERDICTS[good]} with {better.choices[gap]} "
                    f"({its_figure}), and {_VERDICTS[bad]} with {worse.choices[gap]}"
                    f"{'' if is_usual else ''.join(beside)} ({other_figure}): {gap.remedy}"
                )
                yield Unjudged(gap.field, reason, is_question=True)


def same_verdict(stated: StatedSet) -> list[str]:
    """The note for missing fields that do not change the verdict."""
    usual, *others = [each.choices for each in stated.readings] or [{}]
    tried = dict.fromkeys(x for each in others for gap, x in each.items() if x != usual[gap])
    return [f"the verdict is the same with {', '.join(tried)}"] if tried else []


def _differences(one: Reading, other: Reading) -> list[Gap]:
    return [gap for gap, words in one.choices.items() if words != other.choices[gap]]


def _verdict(stated: StatedSet, reading: Reading) -> tuple[int, str]:
    """Its place in `_VERDICTS`, and its figures."""
    read = replace(stated, parameters=reading.parameters)
    assessment = assess(read.parameters, plain=read.plain, ceilings=True)
    if any(missed_claims(read, assessment)):
        return 2, _figures(read, assessment)
    return int(any(missed_loose_claims(read, assessment))), _figures(read, assessment)


def _figures(stated: StatedSet, assessment: Assessment) -> str:
    bits = "at most " * assessment.has_ceilings + f"{assessment.security_bits_at_most:.1f} bits"
    failure = claimed_failure(stated, assessment)
    return bits if failure is None else f"{bits}, 2^{failure:.1f}"
