"""What the syntax tree says of an `=` and of a brace. The node types are the four grammars'."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orpheus.audit.readers.source.syntax import Token

if TYPE_CHECKING:
    from tree_sitter import Node

CONTROL = {"if", "elif", "else", "for", "while", "loop", "match", "switch", "case", "do", "with"}
CONTROL |= {"try", "except", "catch", "finally", "unsafe"}
_FUNCTION = re.compile(r"function_(?:item|definition|declaration)|method_declaration|func_literal")
_TYPE = re.compile(
    r"(?:struct|class|mod|namespace|impl|enum|trait|union)_(?:item|specifier|definition)|type_spec"
)
_CONTROL = re.compile(rf"(?:^|_)(?:{'|'.join(CONTROL)})_")
_LITERAL = re.compile(r"initializer_list|dictionary|set|\w+_comprehension|ERROR")
_ASSIGNMENT = re.compile(
    r"(?:augmented_|compound_)?assignment\w*|let_condition|range_clause|enum_variant"
)
_DECLARATION = re.compile(r"(?!optional)\w+_(?:declaration|declarator|item|spec)|enumerator")
_MAX_CHILDREN = 200
_NAME = re.compile(r"[^\W\d][\w\u0300-\u036f]*")
_FIELD = re.compile(r"""(?:\.|->)(\w+)|\[["']?(\w+)["']?\]""")


@dataclass(frozen=True)
class Target:
    """The left side of an assignment. Several names share the items of a tuple."""

    names: tuple[str, ...]
    #: The field that is set, as in `set.lwe_dimension`.
    path: tuple[str, ...] = ()
    is_declared: bool = False
    type: str = ""
    #: False where the value is not known: a pattern, a loop's variable, a conditional assignment.
    is_plain: bool = True


@dataclass
class Block:
    #: "type", "function", "block" or "literal".
    kind: str
    #: A `typedef` gives a struct a second name.
    names: list[str] = field(default_factory=list)
    #: A function's parameters, or a struct's members.
    members: list[str] = field(default_factory=list)
    #: The offsets of each parameter or loop variable, and of its default's start and end.
    parameters: dict[str, tuple[int, int, int]] = field(default_factory=dict)


def target_of(sign: Token, head: list[str]) -> Target | None:
    """`head` is the statement up to the sign. None for an `=` that assigns nothing."""
    if not head or head[0] in (".", "template"):
        return None
    if not sign.parents or not _is_parsed(sign.parents[0]):
        return _recovered(head)
    node, statement, _ = sign.parents
    is_declared = bool(_DECLARATION.fullmatch(node.type))
    sides = _children(node, "pattern", "name", "left", "declarator")
    sides = [each for each in sides if each.start_byte < sign.offset]
    if not (sides and (is_declared or _ASSIGNMENT.fullmatch(node.type))):
        return None
    written = ",".join(map(_text, sides))
    if node.child_by_field_name("declarator"):
        written = _name(sides[-1])
        node = node if node.child_by_field_name("type") else statement
    kind = "".join(map(_name, _children(node, "type"))) * (node.type != "alias_declaration")
    return _target(written, head, is_declared, kind)


def _is_parsed(node: "Node") -> bool:
    """False in a macro's arguments, beside an error, and in a list too long to scan each time."""
    is_plain = node.type != "token_tree" and node.child_count <= _MAX_CHILDREN
    return is_plain and not any(each.is_error for each in (node, *node.children))


def _recovered(head: list[str]) -> Target:
    """In a `#define`, or a statement with a syntax error, the name stands before `:` or `=`."""
    end = head.index(":") if ":" in head else len(head)
    end = len(head) if "[" in head[:end] else end
    first = max(end - 1, 0)
    while first and (head[first] in (".", "->", "[", "]") or head[first - 1] in (".", "->", "[")):
        first -= 1
    kinds = [word for word in head[end:] or head[:first] if _NAME.fullmatch(word)]
    is_declared = any(map(_NAME.fullmatch, head[:first])) and head[0] not in CONTROL
    return _target("".join(head[first:end]), head, is_declared, "".join(kinds[-1:]))


def _target(written: str, head: list[str], is_declared: bool, kind: str) -> Target:
    written = re.sub(r"\bmut\s|\s", "", written).lstrip("*&")
    names = _FIELD.sub("", written).split(",")
    path = tuple(a or b for a, b in _FIELD.findall(written))
    # `if (fast) n = 500;` has no braces to show that it may not run.
    if head[0] not in CONTROL and all(map(_NAME.fullmatch, names)) and not (path and names[1:]):
        return Target(tuple(names), path, is_declared and not path, kind)
    # An index is read, and not assigned.
    names = _NAME.findall(re.sub(r"(?<=\w)\[[^]]*", "", ",".join(names)))
    return Target(tuple(names), is_declared=is_declared, is_plain=False)


def block_of(brace: Token) -> Block:
    """What this brace opens. In Python it may stand for the colon of a statement."""
    (body, owner, outer), is_colon = brace.parents, brace.kind == "colon"
    if is_colon or owner.type == "struct_type":
        owner = body if is_colon else outer
    if _LITERAL.fullmatch(body.type) or owner.is_error:
        return Block("block" if is_colon else "literal")
    head = owner
    while not _children(head, "parameters") and (inner := _declarator(head)):
        head = inner
    is_function = _FUNCTION.fullmatch(owner.type)
    if is_function and (lists := _children(head, "parameters")):
        parameters = {name: _offsets(x) for x in lists[0].named_children for name in _declared(x)}
        names = _children(head, "name", "declarator")
        return Block("function", [*map(_name, names)], [*parameters], parameters)
    # After a macro, as in `struct EXPORTED Set {`, C++'s grammar sees a function.
    if is_function or _TYPE.fullmatch(owner.type):
        names = _children(owner, "name", "declarator") or _children(owner, "type")
        if outer.type == "type_definition":
            names += _children(outer, "declarator")
        items = [x for each in _children(owner, "body") or [body] for x in each.named_children]
        members = [] if owner.type.endswith("_item") else [x for y in items for x in _members(y)]
        return Block("type", [*dict.fromkeys(map(_name, names))], members)
    if is_colon or _CONTROL.search(f"{owner.type}_{body.type}"):
        variables = [_text(x) for x in _children(owner, "pattern", "left", "declarator")]
        variables += [name for x in _children(owner, "initializer") for name in _declared(x)]
        names_of_loop = _NAME.findall(" ".join(variables))
        return Block("block", parameters=dict.fromkeys(names_of_loop, (owner.start_byte, 0, 0)))
    return Block("literal")


def _members(item: "Node") -> list[str]:
    """The fields that a struct's or a dataclass's statement declares for each instance."""
    if item.type == "expression_statement":
        item = item.children[0]
    is_field = item.type in ("field_declaration", "declaration", "assignment")
    is_other = any(x.type == "function_declarator" or _text(x) == "static" for x in item.children)
    return _declared(item) if is_field and _children(item, "type") and not is_other else []


def _declared(item: "Node") -> list[str]:
    names = _children(item, "name", "pattern", "left", "declarator")
    if item.type in ("identifier", "typed_parameter") or item.type.endswith("splat_pattern"):
        names = item.named_children[:1] or [item]
    return [name for name in map(_name, names) if name not in ("", "self", "cls")]


def _offsets(parameter: "Node") -> tuple[int, int, int]:
    defaults = _children(parameter, "value", "default_value")
    end = parameter.end_byte
    return parameter.start_byte, defaults[0].start_byte if defaults else end, end


def _name(node: "Node") -> str:
    """The bare name in a declarator or a type: `n` in `*n[4]`, and `Vec` in `std::Vec<u8>`."""
    while inner := _children(node, "declarator", "name", "type", "element"):
        node = inner[0]
    return "".join(_NAME.findall(_text(node).partition("[")[0])[-1:])


def _declarator(node: "Node") -> "Node | None":
    inner = (each for each in node.named_children if each.type.endswith("_declarator"))
    return next(inner, None)


def _children(node: "Node", *fields: str) -> list["Node"]:
    return [x for name in fields for x in node.children_by_field_name(name) if x.is_named]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
