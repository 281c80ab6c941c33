"""Refuses Verilog whose result in a simulator depends on when a statement runs.

Synthesis takes every combinational block to follow all that it reads. A simulator runs it only on
its events, and keeps stale values in between. The checks read Yosys's dump of the syntax tree.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from orpheus.errors import InputError
from orpheus.program.verilog_text import LOADS, NO_CONSTANT

_NODE = re.compile(
    r"^( +)(?:AST_(\w+) <.*?(?::(\d+)\.\d+-[\d.]+)?>(?: (?:str|bits)='(\S*)')?"
    r"(?:(?: input)?( output)| (input))?|ATTR (\S+):)",
    re.MULTILINE,
)
_ASSIGNMENTS = ("ASSIGN", "ASSIGN_EQ", "ASSIGN_LE")
_STALE = (
    "this block reads `{}` before it assigns it, and a simulator takes a stale value: assign first",
    "`{}` is assigned with = after <=, and a simulator lets the <= win: use one of the two",
)
_SIGNALS, _ROUTINES = ("WIRE", "PORT", "OUTPUT_PORT", "MEMORY"), ("FUNCTION", "TASK")


class _Node(NamedTuple):
    kind: str
    line: str
    #: For a constant, its bits.
    name: str
    children: list["_Node"]

    def below(self, *kinds: str) -> Iterator["_Node"]:
        """It does not look inside a node that it finds, or inside a function or a task."""
        stack = self.children[::-1]
        while stack:
            node = stack.pop()
            if node.kind in kinds:
                yield node
            elif node.kind not in _ROUTINES:
                stack += node.children[::-1]


_MARK = _Node("", "", "", [])


class _Use(NamedTuple):
    #: "read", "call", "=" or "<=". "case", "item" and "endcase" mark the branches.
    kind: str
    name: str = ""
    #: Which of its bits or words, if not all.
    part: str = ""


def check_events(dump: str) -> None:
    for module in _tree(dump).below("MODULE"):
        signals = {node.name for node in module.below(*_SIGNALS)} - {NO_CONSTANT}
        routines = {node.name: node for node in module.below(*_ROUTINES)}
        # A task assigns the arguments that are its outputs.
        for call in module.below("TCALL"):
            ports = (
                routines[call.name].below("PORT", "OUTPUT_PORT") if call.name in routines else ()
            )
            for at, (port, argument) in enumerate(zip(ports, call.children, strict=False)):
                if port.kind == "OUTPUT_PORT":
                    call.children[at] = _Node("ASSIGN_EQ", call.line, "", [argument])
        _check_loops(module, routines)
        _check_functions(module, routines)
        for routine in routines.values():
            _check_variables(routine)
        initials = list(module.below("INITIAL"))
        started = {name for node in initials for name in _names(node, "=", "<=")}
        for call in module.below("TCALL"):
            if call.name in LOADS and call.children[1:]:
                # Yosys does not keep the order of a file's words and other start values.
                if (memory := call.children[1].name) in started:
                    raise InputError(
                        f"line {call.line}: `{memory}` has start values besides this file's: put "
                        "them all in the file. A word that it leaves out is 0"
                    )
                started.add(memory)
        for node in initials:
            read = _names(node, "read") | _hidden_reads(node, routines)
            for name in sorted(read & signals - started):
                raise InputError(
                    f"line {node.line}: a start value reads `{name}`, which a simulator does only "
                    "once: give a constant, or use `assign`"
                )
        for node in module.below("ALWAYS", "ASSIGN"):
            is_clocked = any(child.kind in ("POSEDGE", "NEGEDGE") for child in node.children)
            if not is_clocked:
                _check_events(node, signals, routines)
            if node.kind == "ALWAYS":
                _check_order(node, is_clocked)


def _check_loops(module: _Node, routines: dict[str, _Node]) -> None:
    """Yosys unrolls a loop by its header, whatever its body does to the counter."""
    loops = [loop for scope in (module, *routines.values()) for loop in scope.below("FOR")]
    while loops:
        loop = loops.pop()
        start, _, _, body = (child for child in loop.children if child.kind != "ATTR")
        written = _names(body, "=", "<=") - {each.name for each in body.below(*_SIGNALS)}
        for routine in _called(body, routines):
            written |= _names(routine, "=", "<=") - _own(routine)
        for name in _names(start, "=") & written:
            raise InputError(
                f"line {loop.line}: the body of this loop assigns its counter `{name}`: give each "
                "loop a counter of its own, and leave a loop early with a flag"
            )
        loops += body.below("FOR")


def _check_functions(module: _Node, routines: dict[str, _Node]) -> None:
    """Yosys makes every call in an expression, and first. A simulator may skip one."""
    for function in (each for each in routines.values() if each.kind == "FUNCTION"):
        counters = {
            name for loop in function.below("FOR") for name in _names(loop.children[0], "=")
        }
        for name in sorted(_names(function, "=", "<=") - _own(function) - counters):
            if any(
                name in _names(each, "read") for each in module.children if each is not function
            ):
                raise InputError(
                    f"line {function.line}: the function `{function.name}` assigns `{name}`, which "
                    "is read elsewhere: return the value, or use a task"
                )


def _check_variables(routine: _Node) -> None:
    """A simulator keeps a function's or a task's variables from call to call. Yosys does not."""
    variables = {each.name for each in routine.below("WIRE", "MEMORY")}
    for use in sorted(_check_order(routine, is_clocked=False, is_routine=True)):
        if use.kind == "read" and use.name in variables:
            raise InputError(
                f"line {routine.line}: `{routine.name}` may read `{use.name}` before it assigns "
                "it, and a simulator takes the last call's value: assign first"
            )


def _check_events(block: _Node, signals: set[str], routines: dict[str, _Node]) -> None:
    """A combinational block must run again whenever something that it reads changes."""
    if any(child.name == "always_comb" for child in block.children):
        return
    hidden = {_Use("read", name) for name in _hidden_reads(block, routines)}
    read = {use for use in _uses(block) if use.kind == "read"}
    events = [child for child in block.children if child.kind == "EDGE"]
    if events:
        followed = {use for event in events for use in _uses(event)}
    else:
        followed = {use._replace(part="") for use in read}
    own = _names(block, "=")
    for use in sorted((read | hidden) - followed):
        if use.name in signals and use.name not in own and use._replace(part="") not in followed:
            remedy = "use `always @*`" if use in read else "pass it to the function as an argument"
            raise InputError(
                f"line {block.line}: this reads `{use.name}`, and a simulator does not run it "
                f"again when `{use.name}` changes: {remedy}"
            )


def _check_order(block: _Node, is_clocked: bool, is_routine: bool = False) -> set[_Use]:
    """No `=` may come after a `<=`, or after a combinational block has read the old value.

    Returns the uses that no `=` may follow.
    """
    #: The writes on every path to here, and the `<=` and the early reads on some path.
    written, earlier = set[_Use](), set[_Use]()
    cases: list[list[tuple[set[_Use], set[_Use]]]] = []
    statements = [each for each in block.children if each.kind == "BLOCK" or is_routine]
    for use in _uses(block._replace(children=statements)):
        kind, name, part = use
        if kind == "case":
            cases.append([(written, earlier)])
        elif kind == "item":
            cases[-1].append((written := set(cases[-1][0][0]), earlier := set(cases[-1][0][1])))
        elif kind == "endcase":
            before, *items = cases.pop()
            # An `if` with no `else` may be passed over.
            writes, others = zip(*(items if items[1:] else [before, *items]), strict=True)
            # In place, since these sets may be those of an outer item.
            written, earlier = before
            written |= set.intersection(*writes)
            earlier |= set.union(*others)
        elif kind == "<=":
            earlier.add(use)
        elif kind == "read" and not is_clocked and _Use("whole", name) not in written:
            if _Use("some", name) not in written:
                earlier.add(use)
            elif not part:
                earlier.add(_Use("read in part", name))
        elif kind == "=":
            for other in () if is_routine else earlier:
                is_same = not part or other.part in ("", part)
                if other.name == name and is_same and (part or other.kind != "read in part"):
                    raise InputError(
                        f"line {block.line}: {_STALE[other.kind == '<='].format(name)}"
                    )
            written |= {_Use("some", name), _Use("some" if part else "whole", name)}
    return earlier


def _hidden_reads(node: _Node, routines: dict[str, _Node]) -> set[str]:
    """What the functions and tasks that it calls read besides their own variables."""
    read: set[str] = set()
    for routine in _called(node, routines):
        read |= _names(routine, "read") - _names(routine, "=", "<=") - _own(routine)
    return read


def _called(node: _Node, routines: dict[str, _Node]) -> Iterator[_Node]:
    """Directly or through another."""
    waiting, seen = _names(node, "call"), set[str]()
    while waiting := waiting & routines.keys() - seen:
        seen.add(name := waiting.pop())
        yield routines[name]
        waiting |= _names(routines[name], "call")


def _own(routine: _Node) -> set[str]:
    return {routine.name, *(each.name for each in routine.below(*_SIGNALS))}


def _names(node: _Node, *kinds: str) -> set[str]:
    return {use.name for use in _uses(node) if use.kind in kinds}


def _uses(root: _Node) -> Iterator[_Use]:
    """In the order of execution."""
    stack = [(root, "read")]
    while stack:
        node, kind = stack.pop()
        children = [(child, "read") for child in node.children]
        if node.kind in _ASSIGNMENTS:
            children = [*children[1:], (children[0][0], "<=" if "LE" in node.kind else "=")]
        elif node.kind == "CONCAT":
            children = [(child, kind) for child in node.children]
        elif node.kind == "IDENTIFIER":
            yield _Use(kind, node.name, "".join(map(_spelled, node.children)))
        elif node.kind == "CASE":
            subject, *items = (child for child in node.children if child.kind != "ATTR")
            _check_subject(subject, items)
            children = [(subject, "read"), (_MARK, "case")]
            children += [each for item in items for each in ((_MARK, "item"), (item, "read"))]
            children.append((_MARK, "endcase"))
        elif node is _MARK:
            yield _Use(kind)
        elif node.name in ("$low", "$high", "$left", "$right", "$size", "$bits"):
            continue
        elif node.kind in ("FCALL", "TCALL"):
            yield _Use("call", node.name)
        stack += children[::-1]


def _check_subject(subject: _Node, items: list[_Node]) -> None:
    constants = (subject, *subject.below("CONSTANT"))
    is_open = any(c.kind == "CONSTANT" and {"x", "z", "?"} & set(c.name) for c in constants)
    if is_open and any(item.kind in ("CONDX", "CONDZ") for item in items):
        raise InputError(
            f"line {subject.line}: the subject of a `casex` or `casez` has an x or a z: put "
            "wildcards in the items"
        )


def _spelled(node: _Node) -> str:
    return f"{node.kind} {node.name}({''.join(map(_spelled, node.children))})"


def _tree(dump: str) -> _Node:
    root = _Node("", "", "", [])
    path = [(-1, root)]
    for found in _NODE.finditer(dump):
        indent, kind, line, name, output, is_input, attribute = found.groups("")
        while path[-1][0] >= len(indent):
            path.pop()
        kind = "OUTPUT_PORT" if output else "PORT" if is_input else kind or "ATTR"
        node = _Node(kind, line, (name or attribute).removeprefix("\\"), [])
        path[-1][1].children.append(node)
        path.append((len(indent), node))
    return root
