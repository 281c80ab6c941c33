"""Claims in free text: comments, titles and columns of notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from orpheus.audit.readers.numbers import readings
from orpheus.audit.stated import DEFAULT_LOG2_PERR, LooseClaim, StatedSet, Unjudged
from orpheus.security.levels import DEFAULT_BITS

#: What `--ignore` takes for whatever free text says.
COMMENTS = "comments"

_FAILURE = re.compile(r"fail|\bp[\W_]{0,7}err|error[ _](?:prob|rate)|probability of error", re.I)
_PROBABILITY = re.compile(
    r"(?P<of>(?:σ|sigma|std|noise|variance)[\w{}]{0,9}\W{0,4})?"
    r"(?P<value>(?:\d[\d.]{0,20} ?[×x*·] ?)?(?:2|10) ?(?:(?:\^|\*\*) ?[{(]?[-−–] ?\d+(?:[.,]\d+)?"
    r"|⁻[⁰¹²³⁴⁵⁶⁷⁸⁹·]+)|\b\d(?:\.\d+)?e-\d+)",
    re.I,
)
_EXPONENT = re.compile(r"(?:fail\w{0,9}|perr)[\s:=≈~<≤)]{1,6}[-−](\d+(?:\.\d+)?)", re.I)
_LEVEL = re.compile(
    r"(?<![\d.])(\d{2,3}(?:\.\d+)?)[- ]?bits?,? (?:of )?(?:\w+ )?secur"
    r"|(?:secur\w{0,3}|λ|lambda)(?:[\W_]{1,3}(?:level|bits|target|of|is|at|least)){0,3}"
    r"[\s:=≈~>≥]{1,6}(\d{2,3}(?:\.\d+)?)\b",
    re.I,
)
OTHER_SECRET = re.compile(
    r"(?P<ternary>ternary(?! (?:op|if|cond|expr|gate))|gaussian (?:secret|key)\b(?! noise))"
    r"|block[- ]binary|hamming(?![ _-](?:dist|code))|(?:fixed|low|constant)[- ]weight"
    r"|\b(?:sparse|biased|non-?uniform|low[- ]entropy),? (?:\w+ ){0,2}(?:secret|key|sk\b)"
    r"|(?:secret|key|\bsk)s?\W{1,3}(?:\w+\W{1,3}){0,3}(?:sparse|sparsity|biased|non-?uniform|density)"
    r"|(?:secret|key)(?:'s)? weight|(?:secret|key)s? (?:of|with|has|have) (?:a )?weight"
    r"|(?:secret|key|lwe) (?:ones|set bits|bits set)"
    r"|\b\d+ (?:ones|1s|non-? ?zeros?|set bits|bits set)\b|mostly zero"
    r"|(?:secret|key)\W+(?:\w+ ){0,2}(?:only|just|exactly) \w+ ones\b|(?-i:\bh) ?= ?\d+\b(?![.x])"
    r"|\b\d+ of (?:\S+ ){1,3}(?:bits|entries|coefficients) are (?:set|1|ones?)\b"
    r"|(?:coefficients|entries|bits) (?:\w+ ){0,3}(?:are|is) (?:non-?)?zero",
    re.I,
)
#: tfhe-rs's way to state a claim in a comment.
_LABEL = re.compile(r"\b(?:log2_)?p[-_]?(?:fail|err)\w* ?[=:≤<]", re.I)
_ASSIGNMENT = re.compile(
    r"(?<![\w\\])(\\?[^\W\d][\w\\{}]{0,40})\$? {0,9}= {0,9}\$?"
    r"((?:\d[\d.]{0,24} ?(?:[×x*·]|\\times|\\cdot) ?)?"
    r"(?:2|10) ?(?:\^|\*\*) ?[{(]?[-−]?\d+(?:\.\d+)?"
    r"|[-−]?\d+(?:\.\d+)?(?:e[-+]?\d+)?)[})$]{0,2}(?![\w^*/]|[.,]\d| ?[-+*/^] ?\d)"
)
#: This order never fails less often, so it is safe to take it from a mere mention.
_KEYSWITCH_LAST = re.compile(
    r"pbs ?(?:[-_→]|->|then) ?ks|BlindRotateKeySwitch|\bPARAM_SMALL_|under the (?:small|short) key"
    r"|key ?-?switch\w* (?:comes |is )?(?:last|after)"
    r"|(?:bootstrap\w*|rotat\w+),? then (?:a |the )?key ?-?switch",
    re.I,
)


@dataclass(frozen=True)
class Remark:
    place: str
    text: str

    def claim(self) -> LooseClaim:
        """The strictest figures that it gives.

        >>> Remark("line 1", "p-fail = 2^-64, σ = 2^-50, 128-bit security").claim()
        LooseClaim(place='line 1', log2_perr=-64.0, security=128.0)
        """
        levels = [float(first or second) for first, second in _LEVEL.findall(self.text)]
        exponents = [-float(digits) for digits in _EXPONENT.findall(self.text)]
        if levels or _FAILURE.search(self.text):
            written = (m["value"] for m in _PROBABILITY.finditer(self.text) if not m["of"])
            numbers = (x for text in written for x in readings(text.replace("(", "")))
            exponents += [number.log2 for number in numbers]
        failure = min((each for each in exponents if each < 0), default=None)
        return LooseClaim(self.place, failure, max(levels, default=None))

    def assignments(self) -> Iterator[tuple[str, str]]:
        """Each name and value that it gives.

        >>> list(Remark("", "With $q = 2^{32}$ and k=2.").assignments())
        [('q', '2^32'), ('k', '2')]
        """
        for label, value in _ASSIGNMENT.findall(self.text):
            yield label, re.sub("[{(]", "", value)

    def puts_keyswitch_last(self) -> bool:
        return _KEYSWITCH_LAST.search(self.text) is not None

    def other_secret(self, stated: StatedSet) -> Unjudged | None:
        """If it speaks of a kind of secret that the set was not judged with."""
        kinds = {key.target.distribution.kind for key in stated.parameters.circuit.keys.values()}
        for found in OTHER_SECRET.finditer(re.sub(r"(?i)\bno[tn][ -]sparse", "", self.text)):
            is_told = stated.secret_label or kinds - {"binary"}
            if not (is_told if found["ternary"] else kinds & {"sparse", "block"}):
                reason = (
                    f'{self.place} says "{" ".join(found[0].split())}", and no field says so: add '
                    '`lwe_secret` or `glwe_secret`, such as "ternary" or "sparse:64"'
                )
                return Unjudged(COMMENTS, reason)
        return None


def with_remarks(stated: StatedSet, own: list[Remark], shared: list[LooseClaim]) -> StatedSet:
    """A figure beside a set is its claim if it has no other. Any further one is a loose claim.

    Free text only tightens the audit, unless it has a label such as `p-fail = 2^-20`.
    """
    claims, assumptions = [remark.claim() for remark in own], list(stated.assumptions)
    failures = [
        (claim.log2_perr, claim.place)
        for claim, remark in zip(claims, own, strict=True)
        if claim.log2_perr and (claim.log2_perr <= DEFAULT_LOG2_PERR or _LABEL.search(remark.text))
    ]
    if failures and stated.claimed_log2_perr is None:
        stated = replace(stated, claimed_log2_perr=min(failures)[0])
        assumptions.append(f"the failure claim is that of {min(failures)[1]}")
    levels = [(c.security, c.place) for c in claims if c.security and c.security >= DEFAULT_BITS]
    if levels and stated.claimed_security is None:
        stated = replace(stated, claimed_security=max(levels)[0])
        assumptions.append(f"the security claim is that of {max(levels)[1]}")
    doubts = [remark.other_secret(stated) for remark in own]
    return replace(
        stated,
        assumptions=tuple(assumptions),
        unjudged=(*stated.unjudged, *filter(None, doubts)),
        loose_claims=tuple(x for x in strictest([*claims, *shared]) if _asks_more(x, stated)),
    )


def _asks_more(claim: LooseClaim, stated: StatedSet) -> bool:
    level = stated.claimed_security or DEFAULT_BITS
    if claim.security is not None:
        return isinstance(level, str) or claim.security > level
    return (claim.log2_perr or 0) < (stated.claimed_log2_perr or DEFAULT_LOG2_PERR)


def strictest(claims: list[LooseClaim]) -> list[LooseClaim]:
    """A set that meets these meets all of `claims`."""
    failures = [replace(c, security=None) for c in claims if c.log2_perr is not None]
    levels = [replace(c, log2_perr=None) for c in claims if c.security is not None]
    failures.sort(key=lambda claim: claim.log2_perr or 0)
    levels.sort(key=lambda claim: -(claim.security or 0))
    return failures[:1] + levels[:1]
