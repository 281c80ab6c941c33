"""Whatever may make a key and has gone into no set is reported, so that it cannot pass unseen."""

import re

from orpheus.audit.readers.fields import count_core, field_of
from orpheus.audit.readers.record import FIELDS_OF_A_SET
from orpheus.audit.readers.source.declarations import CONTROL
from orpheus.audit.readers.source.expressions import evaluate
from orpheus.audit.readers.source.languages import Language
from orpheus.audit.readers.source.other_libraries import NAMED_SET
from orpheus.audit.readers.source.outline import Binding
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.source.structs import Struct
from orpheus.audit.readers.source.tfhe_rs import SET_TYPE
from orpheus.audit.readers.unknown import Symbol, Unknown
from orpheus.audit.stated import Unjudged

_CONSTANT = re.compile(r"(?:[A-Z\d]+_)*PARAM(?:_|S|ETERS)[A-Z\d_]*")
_PART = re.compile(r"(?:Lwe|Glwe)Dimension|(?:Log)?StandardDev|new_t_uniform|new_gaussian\w*")
_METHOD = re.compile(
    r"enable_(?:compression|noise_squashing|ciphertext_re|default_|function_eval)\w*"
    r"|use_dedicated\w+|all_enabled"
)
_TAKES_A_SET = re.compile(r"(?:use|with)_custom_parameters|enable_custom_\w+|gen_keys\w*")
_GENERATE = ["ClientKey", "::", "generate"]
_OF_A_LIBRARY = re.compile(
    r"std|core|env|tfhe|Config(?:Builder)?|\w*(?:Parameters|Modulus|Level|Distribution)"
)
_DESERIALIZES = re.compile(r"from_(?:str|reader|slice|value)|(?:safe_)?deserialize\w*")
_LOADED_TYPE = re.compile(rf"{SET_TYPE.pattern}|PBSParameters|AtomicPatternParameters")
_MAX_CALL_TOKENS = 400
#: What `--ignore` takes for a set that a program only gets when it runs.
LOADED = "loaded"


def other_keys(program: Program, read: set[int], seen: set[str]) -> list[Unjudged]:
    """One for each name. `seen` are the names of what is reported already."""
    outline, left = program.outline, dict[str, Unjudged]()
    owners = iter(sorted(outline.bindings, key=lambda binding: binding.start))
    owner, following = None, next(owners, None)
    for position, token in enumerate(outline.tokens[:-1]):
        while following and following.start <= position:
            owner, following = following, next(owners, None)
        name, place = token.text, f"{program.path}, line {token.line}"
        if _is_borrowed_mutably(program, position):
            reason = f"{place}: {name} is lent to code that may change it, which is not followed"
            left.setdefault(name, Unjudged(name, reason))
        if token.kind != "word" or position in read:
            continue
        reason = f"{place}: {name} may make keys that the audit does not model"
        if program.language is not Language.RUST:
            if not _names_a_set(program, position):
                continue
            reason = f"{place}: {name} takes a set from its library: audit that library's source"
        elif _CONSTANT.fullmatch(name):
            if (unknown := _unresolved(program, position)) is None:
                continue
            reason = f"{program.path}, {unknown}"
        elif _METHOD.fullmatch(name) and outline.words[position + 1] == "(":
            if _are_accounted_for(program, position + 1, read, {*seen, *left}):
                continue
        elif _TAKES_A_SET.fullmatch(name):
            if not _takes_an_unknown_set(program, position + 1, read):
                continue
            reason = f"{place}: the set that {name} takes is not known: write it in this file"
        elif loader := _loader(program, position, owner):
            reason = (
                f"{place}: {loader} gives a set when the program runs: audit the folder that "
                "holds both the program and that set's file"
            )
            name = LOADED
        elif not _builds_a_key(program, position):
            continue
        elif owner and position < owner.end:
            reason = reason.replace(f": {name}", f": {owner.name}, with its {name},", 1)
            name = owner.name
        left.setdefault(name, Unjudged(name, reason, (token.text,)))
    return list(left.values())


def _is_borrowed_mutably(program: Program, position: int) -> bool:
    """Whether this is `&mut set`."""
    outline = program.outline
    if outline.words[max(position - 2, 0) : position] != ["&", "mut"]:
        return False
    found = outline.find(outline.words[position], position)
    value = program.value_of(found) if isinstance(found, Binding) else None
    return isinstance(value, Struct) and count_core(map(field_of, value)) >= FIELDS_OF_A_SET


def _names_a_set(program: Program, position: int) -> bool:
    outline = program.outline
    name, before = outline.words[position], outline.words[position - 1]
    is_own = name in outline.definitions or outline.find(name, position)
    is_used = before in (".", "=") if name.startswith("Params") else before in (".", "=", "->", "(")
    return bool(NAMED_SET.fullmatch(name)) and is_used and not is_own


def _unresolved(program: Program, position: int) -> Symbol | None:
    words, start = program.outline.words, position
    while start >= 2 and words[start - 1] == "::":
        start -= 2
    if words[position + 1] == ":" or words[start - 1] == ".":
        return None
    try:
        value = program.name(words[start : position + 1 : 2], position)
    except LookupError:
        return None
    return value if isinstance(value, Symbol) and value.name == words[position] else None


def _takes_an_unknown_set(program: Program, opener: int, read: set[int]) -> bool:
    """A function's own parameter does not count: its callers are read in their turn."""
    outline = program.outline
    if outline.words[opener] != "(" or outline.words[opener - 2] == "fn":
        return False
    for start, end in outline.items(opener + 1, outline.closers[opener])[:1]:
        words = [word for word in outline.words[start:end] if word not in ("&", "*")]
        held = outline.find(words[0], start) if words else None
        is_given = words[:1] == ["self"] or (isinstance(held, Binding) and not held.target.is_plain)
        is_reported = any(map(_CONSTANT.fullmatch, words)) or not read.isdisjoint(range(start, end))
        return not (is_given or is_reported) and isinstance(evaluate(program, start, end), Unknown)
    return False


def _loader(program: Program, position: int, owner: Binding | None) -> str | None:
    """The function that a set is deserialized by, or the unseen one that gives a configuration."""
    outline = program.outline
    words, name = outline.words, outline.words[position]
    if _DESERIALIZES.fullmatch(name):
        start = owner.head if owner and position < owner.end else position
        function = outline.scope_at[position].function
        head = words[function.head : function.start] if function else []
        result = head[head.index("->") :] if "->" in head else []
        types = [*words[start : position + 8], *result]
        return name if any(map(_LOADED_TYPE.fullmatch, types)) else None
    is_keygen = name == "generate_keys" or words[position - 2 : position + 1] == _GENERATE
    if not is_keygen or words[position + 1] != "(" or words[position - 1] == "fn":
        return None
    pending, seen = [*range(position + 2, outline.closers[position + 1])], set[Binding]()
    while pending:
        at = pending.pop()
        word: str = words[at]
        if isinstance(held := outline.find(word, at), Binding) and held not in seen:
            seen.add(held)
            pending += range(held.start, held.end)
        first = at
        while words[first - 1] == "::":
            first -= 2
        is_call = word.islower() and words[at + 1] == "(" and words[first - 1] != "."
        is_own = is_call and not _OF_A_LIBRARY.fullmatch(words[first]) and word not in CONTROL
        if is_own and not program.defines(word):
            return word
    return None


def _builds_a_key(program: Program, position: int) -> bool:
    name, *after = program.outline.words[position : position + 3]
    if SET_TYPE.fullmatch(name):
        return after in (["::", "new"], ["::", "try_new"])
    is_call = _PART.fullmatch(name) and after[:1] == ["("] and after[1:]
    return bool(is_call) and program.outline.tokens[position + 2].kind == "number"


def _are_accounted_for(program: Program, opener: int, read: set[int], seen: set[str]) -> bool:
    """Whether each of a call's arguments was read, or is reported under its own name."""
    outline = program.outline
    words, close = outline.words, outline.closers[opener]
    if "_re_" in words[opener - 1] or not 1 < close - opener < _MAX_CALL_TOKENS:
        return False
    return all(
        at in read
        or words[at] in (*seen, "true", "false", "into")
        or _CONSTANT.fullmatch(words[at])
        or words[at + 1] == "::"
        or (words[at + 1] == "(" and not words[at].islower())
        for at in range(opener, close)
        if outline.tokens[at].kind == "word"
    )
