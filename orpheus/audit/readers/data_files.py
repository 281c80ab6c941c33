"""YAML, INI and XML as the tree that JSON would give, and a notebook as its code."""

import configparser
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from orpheus.errors import InputError
from orpheus.storage.documents import parse_json

#: YAML's aliases can spread a few lines into any number of values.
MAX_VALUES = 200_000


class _Loader(yaml.SafeLoader):
    """Reads what serde and YAML 1.2 write, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        if len(set(names)) < len(names):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}

    def variant(self, tag: str, node: yaml.Node) -> object:
        """serde writes an enum's variant as a tag: `!Gaussian {std: …}`."""
        if isinstance(node, yaml.MappingNode):
            return {tag: self.construct_mapping(node, deep=True)}
        if isinstance(node, yaml.SequenceNode):
            return self.construct_sequence(node, deep=True)
        return f"{tag}({node.value})" if node.value else tag


_Loader.add_multi_constructor("!", _Loader.variant)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d.]*[eE][-+]?\d+$"), list("-+0123456789")
)


def yaml_tree(text: str, path: Path) -> object:
    try:
        if sum(map(_count, yaml.compose_all(text, _Loader))) > MAX_VALUES:
            raise InputError(f"{path} holds over {MAX_VALUES} values: split it")
        documents = list(yaml.load_all(text, _Loader))
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    return documents[0] if len(documents) == 1 else documents


def _count(root: yaml.Node) -> int:
    pending, count = [root], 0
    while pending and count <= MAX_VALUES:
        node, count = pending.pop(), count + 1
        if isinstance(node, yaml.CollectionNode):
            pending += [x[1] if isinstance(x, tuple) else x for x in node.value]
    return count


def ini_tree(text: str, path: Path) -> object:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    # n is not N.
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string("[ ]\n" + re.sub(r"(?m)^[ \t]+", "", text))
    except configparser.Error as error:
        raise InputError(f"{path} is not a valid INI file: {error.message}") from error
    tree = {
        name: {k: v.strip("\"'") for k, v in parser[name].items()} for name in parser.sections()
    }
    return tree.pop(" ") | tree


def xml_tree(text: str, path: Path) -> object:
    if "<!ENTITY" in text:
        raise InputError(f"{path} defines entities, which are not read: write their values out")
    try:
        return _element(ElementTree.fromstring(text.lstrip()))[1]
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}") from error


def _element(element: ElementTree.Element) -> tuple[str, object]:
    """Its name and its value. `<entry name="n" value="700"/>` is named n."""
    fields: dict[str, Any] = {k: v for k, v in element.attrib.items() if "{" not in k}
    tag, text = element.tag.rpartition("}")[2], (element.text or "").strip()
    if not len(element) and fields.keys() <= {"name", "key", "value", "type"}:
        return fields.get("name", fields.get("key", tag)), fields.get("value", text)
    members: dict[str, list[object]] = {name: [value] for name, value in fields.items()}
    for name, value in [*map(_element, element), *[("value", text)] * bool(text)]:
        members.setdefault(name, []).append(value)
    return tag, {name: each[0] if len(each) == 1 else each for name, each in members.items()}


def notebook_code(text: str, path: Path) -> str:
    """Its code cells in order. Its prose and its shell lines become comments."""
    match parse_json(text, path):
        case {"cells": list(cells)} if all(isinstance(cell, dict) for cell in cells):
            return "\n".join(
                line if cell.get("cell_type") == "code" and line[:1] not in "%!" else f"# {line}"
                for cell in cells
                for line in "".join(map(str, cell.get("source") or ())).split("\n")
            )
    raise InputError(f"{path} is not a Jupyter notebook: it has no list of cells")
