"""Sets that are no struct: a run of constants or variables, each with one field's name."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import Any

from orpheus.audit.readers.fields import (
    count_core,
    field_of,
    field_of_value,
    is_a_key,
    is_relevant,
    quantity_of,
    stems_of,
    words_of,
)
from orpheus.audit.readers.sections import part_of
from orpheus.audit.readers.source.estimator import INSTANCE
from orpheus.audit.readers.source.outline import Binding, Scope
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.source.structs import Struct
from orpheus.audit.readers.unknown import Unknown

#: A function with fewer of a set's fields than this has only locals that happen to be so named.
_MIN_OWN = 3
_WHOLE = 6
_SHARED = {"q", "norm", "key_order", "perr", "security", "secret", "lwe_secret", "glwe_secret"}
_SHARED |= {"sparse", "lwe_sparse", "glwe_sparse", "weight", "ones"}


@dataclass(frozen=True)
class Variable:
    binding: Binding
    label: str
    field: str | None
    value: Any


#: By field, or by label for a name that is no field.
Group = dict[str, Variable]


def groups_of(
    program: Program, is_free: Callable[[Binding], bool]
) -> Iterator[tuple[str, list[Variable]]]:
    """Each set's name and variables. `is_free` is false for those that a struct has taken."""
    runs: dict[Scope, dict[str, list[Group]]] = {}
    inner: dict[Scope, list[Scope]] = {}
    for scope in program.outline.scopes:
        inner.setdefault(scope.parent or scope, []).append(scope)
    sections = {scope for scope in program.outline.scopes if _is_a_section(scope)}
    for scope in program.outline.scopes:
        results = [each.results[0] for each in inner.get(scope, []) if len(each.results) == 1]
        members = [b for each in inner.get(scope, []) if each in sections for b in each.bindings]
        held = [] if scope in sections else [*scope.bindings, *members, *results]
        bindings = [each for each in held if is_free(each)]
        runs[scope] = _runs(program, bindings)

    completed: set[tuple[Scope, str]] = set()
    found = []
    for scope in reversed(program.outline.scopes):
        for affix, groups in reversed(runs[scope].items()):
            for own in reversed(groups):
                around = [] if affix else _around(scope, own)
                shared = [runs[each][""][-1] for each in reversed(around) if "" in runs[each]]
                shared += runs[scope].get("", [])[-1:] if affix and _count(own) >= _MIN_OWN else []
                group = {key: x for each in (*shared, own) for key, x in each.items()}
                is_part = (scope, affix) in completed and _count(group) < _WHOLE + 2
                if _count(own) and _is_a_set(group) and not is_part:
                    completed |= {(each, "") for each in (*around, *[scope] * bool(affix))}
                    found.append((affix or _name(scope), list(group.values())))
    return reversed(found)


def beside_sets(program: Program, is_free: Callable[[Binding], bool]) -> list[Variable]:
    """The file's own constants that no set has taken, and that would hold for any set."""
    found = (
        x for b in program.outline.root.bindings if is_free(b) for x in _variables(program, b)[1]
    )
    return [x for x in found if quantity_of(x.field or x.label.lower()) in _SHARED]


def _is_a_section(scope: Scope) -> bool:
    """Whether it holds one part of a set, as `mod glwe` or `class Lwe` may."""
    fields = {field_of(each.name) for each in scope.bindings}
    is_small = count_core(fields) <= _MIN_OWN and not is_a_key(fields)
    return scope.kind == "type" and bool(part_of(scope.name)) and is_small


def _name(scope: Scope) -> str:
    return next((each.name for each in scope.chain() if each.name), "")


def _around(scope: Scope, own: Group) -> list[Scope]:
    """The scopes whose values it shares: an arm of an `if` may give only what differs."""
    is_arm = scope.kind in ("branch", "block")
    if _count(own) >= _MIN_OWN:
        return scope.chain()[1:]
    return [each for each in scope.chain()[1:] if is_arm and each.function is scope.function]


def _runs(program: Program, bindings: list[Binding]) -> dict[str, list[Group]]:
    """By the words that mark a set's names. A field that comes again begins another set."""
    runs: dict[str, list[Group]] = {}
    # `FAST_NORM` belongs to the set that `FAST_LWE_DIMENSION` has marked.
    marks = {_variables(program, binding)[0] for binding in bindings}
    for binding in bindings:
        affix, variables = _variables(program, binding, marks)
        for variable in variables:
            groups = runs.setdefault(affix, [{}])
            key = variable.field or variable.label
            if variable.field and key in groups[-1] and _is_new(groups, key):
                groups.append(dict(groups[-1]))
            groups[-1][key] = variable
    return runs


def _is_new(groups: list[Group], key: str) -> bool:
    """Whether the last group is a set, and has its own value for this field."""
    return _is_a_set(groups[-1]) and (
        len(groups) == 1 or groups[-2].get(key) is not groups[-1][key]
    )


def _variables(
    program: Program, binding: Binding, marks: Container[str] = ()
) -> tuple[str, list[Variable]]:
    if binding.target.path or (binding.operator == "default" and not binding.target.is_plain):
        return "", []
    value = program.value_of(binding)
    is_struct = isinstance(value, Struct)
    is_its_own = isinstance(value, Scope | list) or (is_struct and value.kind == INSTANCE)
    if is_its_own or (binding.operator == "return" and not is_struct):
        return "", []
    part = part_of(binding.scope.name) if binding.scope.kind == "type" else ""
    is_member = part and _is_a_section(binding.scope) and field_of(f"{part}_{binding.name}")
    name = f"{part}_{binding.name}" if is_member else binding.name
    best: tuple[int, str, list[Variable]] = 0, "", []
    # A struct's fields may need some words of its name, as `KSK_PARAMS_128.log_base` does.
    for affix, stem in stems_of(name):
        pairs = program.flattened({stem: value})
        variables = [Variable(binding, label, field_of_value(label, x), x) for label, x in pairs]
        named = [each for each in variables if each.field not in (None, "name", "message")]
        if is_struct and not _is_about_sets(stem):
            continue
        is_sure = not is_struct and (not affix or affix in marks)
        score = len(named) if is_sure else count_core(each.field for each in named)
        if score > best[0]:
            best = (
                score,
                affix,
                named + [x for x in variables if not x.field and is_relevant(x.label)],
            )
    if best[0]:
        return best[1:]
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    relevant = is_number and is_relevant(binding.name)
    return "", [Variable(binding, binding.name, None, value)] if relevant else []


def _is_about_sets(stem: str) -> bool:
    """Whether these words only say which part of a set a struct is."""
    labels = (f"{stem} {label}" for label in ("sigma", "level", "lwe dimension"))
    return any(map(field_of, labels)) or (bool(part_of(stem)) and len(words_of(stem)) <= 2)


def _count(group: Group) -> int:
    return count_core(each.field for each in group.values())


def _is_a_set(group: Group) -> bool:
    known = [each.field for each in group.values() if not isinstance(each.value, Unknown)]
    return is_a_key(known) or (_count(group) >= _WHOLE and count_core(known) >= _WHOLE - 1)
