"""The names that people give to each field of a parameter set."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator

_MAX_LENGTH, _MAX_AFFIX_WORDS = 100, 4
_OTHER_SECRETS = re.compile(r"(?:uniform|sparse|block)?ternary|sparse(?:binary)?|blockbinary")
_GREEK = {"σ": "sigma", "λ": "lambda", "ν": "nu", "ε": "epsilon", "β": "beta", "α": "alpha"}
_GREEK |= {"μ": "mu", "δ": "delta", "χ": "chi"}
_LATEX_FONTS = re.compile(
    r"\\(?:mathrm|mathsf|mathtt|mathbf|textbf|textsf|texttt|text|operatorname|rm|sf|bf)(?![a-z])"
)

# In these patterns `|` separates spellings, and the words of a name may come in any order.
_LOG = "log|log2|lg"
_RING = "glwe|rlwe|trlwe|ring"
#: Whose noise a name gives: the LWE key's, the GLWE key's, WoP-PBS's packing key's, or it does
#: not say.
SIDES = {
    "lwe": "lwe|short|small|ks|ksk|tlwe|keyswitch",
    "glwe": f"{_RING}|long|big|pbs|bsk|bk|bs|br",
    "pfks": "pfks|pfpks",
    "any": "",
}
_DEVIATION = (
    "sigma|std|stddev|stdev|sd|standarddeviation|noisestd|noisestddev|noisesigma|errorstd"
    "|errorstddev|standarddev"
)
_SIGMA = f"{_DEVIATION}|noise|noisedistribution|error"
_GADGETS = {
    "pbs": "pbs|br|bs|bsk|bk|bootstrap|bootstrapping|blindrotation|blindrotate",
    "ks": "ks|ksk|iks|keyswitch|keyswitching",
}
_SECRET = (
    "secret|secretkey|key|keydist|secretdist|keydistribution|secretdistribution|keytype|keykind"
    "|secrettype|secretkind"
)
_KEY = "secret|secretkey|key|sk"
_WEIGHT = "hammingweight|hamming|sparsity|sparseweight|nonzeros|nonzero|nnz"
#: Words that programs put around a name, and that do not change it.
_FILLERS = frozenset(
    """param params parameter parameters def default tfhe fhe decomp decomposition decomposer gadget
    count num encryption scheme get for rng normal value of number""".split()  # noqa: SIM905
)
_FAILURE = (
    "perr|perror|pfail|pfailure|failure|failureprobability|errorprobability|failurerate|epsilon"
    "|failprob|failureprob|errorprob|pbserror|failprobability"
    "|probabilityoffailure"
)
_SECURITY = "security|securitybits|securitylevel|lambda|bitsofsecurity|seclevel"

_NAMES: dict[str, list[str]] = {
    "name": ["name|set|id|label|parameterset|setname|params"],
    "library": ["library|lib"],
    "n": [
        "n|dimension|dim lwe|short|small|tlwe",
        "smalllwedimension|smalllwedim|latticeparam|lwekeydimension|lwekeylength",
    ],
    "k": ["k|rank|masksize|tlwemasksize", "k|dimension|dim|rank glwe", f"k|rank {_RING}"],
    "glwe_size": ["glwesize"],
    # A size that may count the body or not, and a dimension that may be k, N or k·N.
    "glwe_shape": ["glweshapesize"],
    "rlwe_dimension": ["rlwe|trlwe dimension|dim"],
    "N": [
        "|glwe|rlwe|tlwe polynomial|poly|ring|polynomialmodulus size|degree|rank",
        "ringdimension|ringdim|degree|bign|polynomiallength|polylength|polylen",
        f"n|degree {_RING}",
    ],
    "log2_N": [f"|glwe {_LOG} n|polynomialsize|polysize|polydegree|polyrank", "|glwe nbit"],
    "q": ["q|modulus|ciphertextmodulus", "q|modulus glwe|pbs|rlwe|ring"],
    "log2_q": [
        f"{_LOG} q|modulus|ciphertextmodulus",
        "torusbits|qbits|ciphertextwidth|integerprecision|ciphertextmodulusbits",
        "moduluspowerof2exponent|toruswidth|torusbitwidth|torusprecision|modulusbits|wordbits",
    ],
    "ks_q": ["q|modulus|mod ks|lwe|keyswitch", "postkeyswitchciphertextmodulus"],
    "log2_ks_q": [f"{_LOG} q|modulus ks|lwe|keyswitch", "keyswitchbits|ksbits"],
    "p": ["p|plaintextmodulus|plainmodulus|ptxtmodulus|plaintextspace"],
    "log2_p": ["precision|precisionbits|pbits|plaintextbits", f"{_LOG} p"],
    "message_modulus": ["message|msg modulus|mod"],
    "log2_message_modulus": ["message|msg bits|width"],
    "carry_modulus": ["carry modulus|mod"],
    "log2_carry_modulus": ["carry bits|width"],
    # Words such as "boolean gate", "p=4" or "3 bits".
    "message": ["message|messagespace|encoding"],
    "padding": ["padding|paddingbits|paddingbit"],
    "lut_size": ["lutsize|lookuptablesize|polylargedegree"],
    "norm": ["norm|nu|2norm|norm2|l2norm|maxnoiselevel"],
    "log2_norm": [f"{_LOG} norm|nu|norm2", "ln2"],
    "perr": [_FAILURE, f"claimed|target {_FAILURE}"],
    "log2_perr": [f"{_LOG} {_FAILURE}", f"claimed|target {_LOG} {_FAILURE}"],
    "security": [_SECURITY, f"claimed|target {_SECURITY}"],
    "noise_kind": ["noise|distribution|noisedistribution|noisetype|noisekind|errordistribution"],
    "sigma_unit": ["sigma|noise|std unit"],
    "secret": ["secret|secretkey|xs|chis", "secret|key|secretkey distribution|dist|type|kind"],
    "lwe_secret": [f"lwe|short|tlwe {_SECRET}"],
    "glwe_secret": [f"{_RING}|long {_SECRET}"],
    "modulus_switch": [
        "modulusswitch|modswitch|modulusswitchtype|switch|modulusswitchnoisereductionparams"
    ],
    "keyswitch_rows": ["keyswitchrows"],
    "rotation_digits": ["rotationdigits"],
    "key_order": [
        "order|keyorder|pbsorder|bootstraporder|encryptionkeychoice|encryptionkey|keychoice"
    ],
    "grouping": ["grouping|groupingfactor|group|groupsize"],
    "pattern": ["pattern|atomicpattern|scheme|construction"],
    # One letter whose meaning depends on its neighbours.
    "t": ["t"],
    "sparse": [f"|{_KEY} {_WEIGHT}", f"{_KEY} weight|ones", "hw|h"],
    "lwe_sparse": [f"lwe|short|small|tlwe |{_KEY} {_WEIGHT}|weight|ones|hw|h"],
    "glwe_sparse": [f"{_RING}|long|big |{_KEY} {_WEIGHT}|weight|ones|hw|h"],
    "block": ["blocksize|blocklength|lweblocksize"],
    "least_digit": ["keyvaluemin"],
    "greatest_digit": ["keyvaluemax"],
    # Figures that follow from the others, or that only steer a library's own checks.
    "derived": [
        "max stdev|alpha|std|stddev",
        "mu|delta|keyvaluediff|lwedimensionbig|inputlwedimension|noisemax|globalperror",
    ],
    # Fields of constructions that are not modelled.
    "cbs_level": ["cbs|cb level|levels|l"],
    "parties": ["parties|partycount|numparties"],
    "drift": ["modulusswitchzeroscount|msbound|msrsigmafactor"],
    "other_gadget": [
        "pfks|pfpks|pp|packing|packingks|auto|ss baselog|base|b|level|levels|l",
        "cbs|cb baselog|base|b",
    ],
}
for _side, _words in SIDES.items():
    _NAMES[f"{_side}_sigma"] = [f"{_words} {_SIGMA if _words else _DEVIATION}"]
    _NAMES[f"{_side}_sigma_log2"] = [f"{_words} {_LOG} {_SIGMA}"]
    _NAMES[f"{_side}_sigma_absolute"] = [f"{_words} abs|absolute {_SIGMA}"]
    _NAMES[f"{_side}_sigma_fraction"] = [
        f"{_words} rel|relative|fraction|torus|modular {_SIGMA}",
        f"{_words} {_SIGMA} q",
        f"{_words} alpha|alphamin",
    ]
    _NAMES[f"{_side}_variance"] = [f"{_words} variance|var|sigmasquared|noisevariance"]
    _NAMES[f"{_side}_bound_log2"] = [
        f"{_words} bound|noisebound|tuniformbound {_LOG}",
        f"{_words} tuniform",
    ]
for _gadget, _words in _GADGETS.items():
    _NAMES[f"{_gadget}_base"] = [f"{_words} b|bg|base|basis|beta|decompbase|radix"]
    _NAMES[f"{_gadget}_base_log"] = [
        f"{_words} b|bg|base|basis|beta|decompbase {_LOG}|bits|bit",
    ]
    _NAMES[f"{_gadget}_level"] = [
        f"{_words} l|ell|t|d|level|levels|levelcount|length|decomplevelcount"
    ]
# The letters of the first TFHE paper and library.
_NAMES["pbs_base"].append("bg")
_NAMES["pbs_base_log"].append(f"bg bit|bits|{_LOG}")
_NAMES["pbs_level"].append("l|ell")
_NAMES["ks_base_log"].append("basebit")

NOISE_FORMS = ("sigma", "sigma_log2", "sigma_absolute", "sigma_fraction", "variance", "bound_log2")
GADGET_QUANTITIES = frozenset({"pbs_base", "pbs_level", "ks_base", "ks_level"})
_CORE = GADGET_QUANTITIES | {"n", "k", "N", "lwe_sigma", "glwe_sigma", "any_sigma"}
_CORE |= {"rlwe_dimension", "glwe_shape"}

# A name that is no field is harmless only if it says that it is about speed, size or provenance.
_HARMLESS = re.compile(
    r"time|timings?|[mµun]s|sec|seconds|minutes|latency|throughput|runtime|cost|speed(?:up)?"
    r"|bytes|[kmg]i?b|memory|notes?|comments?|descriptions?|remarks?|purpose|usage|title|source"
    r"|references?|ref|url|doi|link|paper|citation|origin|authors?|owner|date|year|created|updated"
    r"|version|format|machine|cpu|hardware|backend|threads|cores|index|row|deterministic|measured"
    r"|estimator|estimated|kind|tag|schema|complexity|generated|generator|commit"
    r"|tools?|toolchain|software|program|project|application|app|exporter|exported|by|producer"
    r"|license|contact|email|host|hostname|timestamp|revision|uuid|tags|environment|status|seed"
    r"|labels|reviewed|reviewers?|approved|ticket|build|run"
)
_RELEVANT = re.compile(
    r"secret|noise|sigma|std|variance|distribution|dist|order|switch|modulus|dimension|norm"
    r"|stdev|stddev|alpha|basebit|bgbit|dim|degree|rank|unfolding|addends|parties|party"
    r"|weight|level|base|bound|claim(?:ed)?|target|security|fail(?:ure)?|p?err(?:or)?"
    r"|hamming|sparse|sparsity|density|ones|non|nonzeros?|zeros|nnz|torus|t?g?r?lwe|sk|probability|bias"
    r"|active"
)
#: Words in an unknown field's text that may speak of the scheme, beside the relevant ones.
_OF_THE_SCHEME = re.compile(
    r"keys?|secrets|binary|ternary|gauss\w*|uniform|binomial|zero|big|small|short|long|first|last"
    r"|ks|pbs|bootstrap\w*|keyswitch\w*|rotat\w*|padd\w*|carry|bits?|multi\w*|group\w*|block"
    r"|ntru|ntt|fft|float|u?int|u|f|ckks|bgv|bfv|fhew|ap|lmkcdey|wop\w*|drift|cent[er]+d|public"
    r"|compress\w*|mode|method|variant|algorithm|sampler|encoding|insecure|toy|weak|reuse\w*|shared"
)


def _spellings(pattern: str) -> Iterator[str]:
    for words in itertools.product(*(part.split("|") for part in pattern.split())):
        yield from map("".join, itertools.permutations(words))


_FIELDS = {
    spelling: field
    for field, patterns in _NAMES.items()
    for pattern in patterns
    for spelling in _spellings(pattern)
} | {"n": "n"}


def normalized(label: str) -> str:
    """`label` without its case, punctuation and LaTeX.

    >>> normalized(r"$\\sigma_{\\rm LWE}$"), normalized("σ LWE")
    ('sigmalwe', 'sigmalwe')
    """
    text = _LATEX_FONTS.sub("", unicodedata.normalize("NFKC", label.replace("²", "^2")).lower())
    text = "".join(_GREEK.get(letter, letter) for letter in text)
    return re.sub(r"[\W_]+", "", re.sub(r"\^\{?2", "squared", text))


@functools.lru_cache(maxsize=4096)
def field_of(label: str) -> str | None:
    """The field that a column or key names. Case counts only between n and N.

    >>> field_of("B_{KS}"), field_of("log2(sigma_lwe)"), field_of("N"), field_of("ms per gate")
    ('ks_base', 'lwe_sigma_log2', 'N', None)
    """
    if len(label) > _MAX_LENGTH:
        return None
    field = _FIELDS.get(normalized(label))
    if normalized(label) == "n" and "N" in label:
        return "N"
    words = words_of(label)
    kept = [word for word in words if word.lower() not in _FILLERS]
    if field is None and 0 < len(kept) < len(words):
        # A bare `count` or `params` in a longer name is no field either.
        return field_of(" ".join(kept)) if field_of(" ".join(kept)) != "name" else None
    if field is None and (glossed := re.fullmatch(r"(.+?)\s*[(\[](.+)[)\]]\W*", label)):
        # "LWE dimension (n)" says one thing twice; "security (bits)" adds its only unit.
        named = field_of(glossed[1])
        is_gloss = named == field_of(glossed[2]) or (named, glossed[2]) == ("security", "bits")
        return named if is_gloss else None
    return field


def field_of_value(label: str, value: object) -> str | None:
    """As `field_of`, but a value can say more than its name does.

    >>> field_of_value("p", "4 bits"), field_of_value("chi_s", "Ternary")
    ('log2_p', 'secret')
    """
    field = field_of(label)
    if field == "noise_kind" and not (isinstance(value, str) and normalized(value).isalpha()):
        return "any_sigma"
    if not isinstance(value, str):
        return field
    word = normalized(value)
    if field is None and (_OTHER_SECRETS.fullmatch(word) or _is_about_secrets(label, word)):
        return "secret"
    if word.endswith(("bit", "bits")):
        twins = (f"log2_{field}", f"{field}_log", f"{field}_log2")
        return next((twin for twin in twins if twin in _NAMES), field)
    return field


def _is_about_secrets(label: str, word: str) -> bool:
    return word.isalpha() and re.search("secret|keydist", normalized(label)) is not None


def is_harmless(label: str) -> bool:
    """Whether a name that is no field cannot bear on security or failure.

    >>> [is_harmless(name) for name in ("ms per gate", "Key size", "noise_source", "nrom")]
    [True, True, False, False]
    """
    words = _plain_words(label)
    if words[:1] == ["measured"] or normalized(label).endswith(("keysize", "ciphertextsize")):
        return True
    return any(map(_HARMLESS.fullmatch, words)) and not is_relevant(label)


def is_about_something_else(label: str, text: str) -> bool:
    """Whether a field of an unknown name holds words, none of which a scheme is described with.

    >>> is_about_something_else("team", "payments"), is_about_something_else("flow", "PBS first")
    (True, False)
    """
    words = [*_plain_words(label), *re.findall(r"[^\W\d_]+", " ".join(words_of(text)).lower())]
    is_text = len(text) <= _MAX_LENGTH and re.match(r"[^\W\d]", text) is not None
    is_switch = normalized(text) in ("true", "false", "yes", "no", "on", "off", "none")
    is_technical = any(_RELEVANT.fullmatch(x) or _OF_THE_SCHEME.fullmatch(x) for x in words)
    return is_text and not (is_switch or is_technical)


def is_relevant(label: str) -> bool:
    """Whether an unknown name has a word, such as "noise", that may affect the verdict."""
    return any(map(_RELEVANT.fullmatch, _plain_words(label)))


def words_of(label: str) -> list[str]:
    """
    >>> words_of("KSDecompParams.log2_base")
    ['KS', 'Decomp', 'Params', 'log2', 'base']
    """
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z])", " ", label[:_MAX_LENGTH])
    return re.findall(r"[^\W_]+", parted)


def stems_of(name: str) -> Iterator[tuple[str, str]]:
    """Each way to split a name into a prefix or suffix and a stem, the shortest affix first."""
    yield "", name
    words = words_of(name)
    for count in range(1, min(len(words), _MAX_AFFIX_WORDS + 1)):
        yield "_".join(words[:count]).upper(), "_".join(words[count:])
        yield "_".join(words[-count:]).upper(), "_".join(words[:-count])


def _plain_words(label: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label[:_MAX_LENGTH])
    return re.findall(r"[^\W\d_]+", parted.lower())


def quantity_of(field: str) -> str:
    """What a field gives, in whichever unit.

    >>> quantity_of("log2_N"), quantity_of("lwe_bound_log2"), quantity_of("ks_base_log")
    ('N', 'lwe_sigma', 'ks_base')
    """
    side, _, form = field.partition("_")
    if side in SIDES and form in NOISE_FORMS:
        return f"{side}_sigma"
    return field.removeprefix("log2_").removesuffix("_log")


def count_core(fields: Iterable[str | None]) -> int:
    """How many of a set's dimensions, gadgets and noises these fields give."""
    return len({quantity_of(field) for field in fields if field} & _CORE)


def is_a_key(fields: Iterable[str | None]) -> bool:
    """Whether these fields are enough for one LWE instance."""
    given = {quantity_of(field) for field in fields if field}
    is_plain = {"n", "lwe_sigma"} <= given or {"N", "glwe_sigma"} <= given
    return is_plain or bool({"q", "any_sigma"} <= given and given & {"n", "N"})
