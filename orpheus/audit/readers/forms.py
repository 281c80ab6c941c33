"""Tells a file's form, by its suffix if that is a language's and else by its content."""

import re
import tomllib
from pathlib import Path

from orpheus.audit.readers import concrete, openfhe
from orpheus.audit.readers.ambiguous import (
    take_from_text,
    take_order_from_shortint,
    take_order_from_text,
    values_in,
)
from orpheus.audit.readers.any_language import read_any_language
from orpheus.audit.readers.comments import blanked, is_a_language, without_comments
from orpheus.audit.readers.data_files import ini_tree, notebook_code, xml_tree, yaml_tree
from orpheus.audit.readers.documents import Block, blocks_of
from orpheus.audit.readers.fields import count_core, field_of, is_a_key, quantity_of
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.mentions import (
    changed_settings,
    gives_numbers,
    numbers_in,
    unread_numbers,
)
from orpheus.audit.readers.names import names_sets, read_names
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.own_file import is_own_file, read_own_file
from orpheus.audit.readers.record import FIELDS_OF_A_SET, Findings
from orpheus.audit.readers.remarks import Remark
from orpheus.audit.readers.source import BY_SUFFIX, Project, language_of, read_source
from orpheus.audit.readers.tables import read_table
from orpheus.audit.readers.trees import read_tree
from orpheus.audit.stated import Unjudged
from orpheus.errors import InputError
from orpheus.storage.documents import parse_json

MAX_BLOCKS = 1000

_JSON_START = re.compile(r"(?:\s|(?://|#).*\n|/\*(?s:.*?)\*/)*+(?:\{|\[(?:\s|//.*\n)*+[{\]])")
#: A string, which is kept, a comment, or the comma that ends a list.
_JSON_EXTRAS = re.compile(
    r'("(?:[^"\\\n]|\\.)*+"?)|((?://|#).*|/\*(?s:.*?)(?:\*/|\Z))|,(?=\s*+[]}])'
)
_ASSIGNMENT = re.compile(r"""^[ \t]*["']?([\w.-]+)["']?[ \t]*=""", re.MULTILINE)
_SECTION = re.compile(r"^\[[\w. -]+\][ \t]*$", re.MULTILINE)
_DOCUMENTS, _DATA = ("md", "markdown", "tex"), ("toml", "json", "csv", "tsv")
_TREES = {"yaml": yaml_tree, "yml": yaml_tree, "xml": xml_tree}
_INI = ("ini", "cfg", "conf")
_SETTINGS = (*_TREES, *_INI, "env", "properties", "ron")
#: Files that are for people. Only a whole set counts in their sentences.
_PROSE = (*_DOCUMENTS, "rst", "adoc", "html", "log")
_OF_A_RUST_PROJECT = re.compile(r"\bcargo (?:run|build|test|add)\b|tfhe-rs", re.IGNORECASE)
#: Any text with a set or a key has one of these. A source tree's other files are not parsed.
SIGNS_OF_A_SET = re.compile(
    r"lwe|tfhe|binfhe|openfhe|PARAM_|_PARAMETERS|ConfigBuilder|Bgbit|base_?bit|base_?log|polynomial_?size"
    r"|(?:message|carry)_?modulus|max_?noise_?level"
    r"|orpheus-|(?:ks|bk|pbs)_(?:std|level|base)|latticeParam|PBSParameters|generate_keys",
    re.IGNORECASE,
)
_OF_A_KEY = ("n", "lwe_sigma", "glwe_sigma")
_SIGNS_OF_NOISE = re.compile(r"sigma|σ|std_?dev|stdev|_std\b|noise|alpha|variance", re.IGNORECASE)


def may_hold_a_set(text: str, path: Path) -> bool:
    """For a source tree's file. The usual kinds need a sign, and any other kind needs numbers."""
    suffix = path.suffix.lower().lstrip(".")
    is_usual = suffix in (*BY_SUFFIX, *_DOCUMENTS, *_DATA, "ipynb") and path.name != "Cargo.toml"
    if SIGNS_OF_A_SET.search(text):
        return is_usual or gives_numbers(text) or names_sets(text) or bool(_changes(text, path))
    return bool(_SIGNS_OF_NOISE.search(text)) and gives_numbers(text)


def findings_in(text: str, path: Path, hints: Hints, project: Project | None = None) -> Findings:
    # Text copied from a web page keeps its no-break spaces.
    text, suffix = text.replace("\N{NO-BREAK SPACE}", " "), path.suffix.lower().lstrip(".")
    if suffix == "ipynb":
        text, suffix = notebook_code(text, path), "py"
    try:
        is_document = suffix in _DOCUMENTS or text.lstrip().startswith("```")
        is_open = suffix not in (*BY_SUFFIX, *_DATA, *_TREES)
        blocks = blocks_of(text) if is_document or (is_open and not language_of(text)) else []
        # A source tree's prose is not searched for rows, as a file that the user names is.
        if blocks or (project and (is_document or suffix in _PROSE)):
            found = _of_document(blocks, path, hints, project)
        else:
            found = _of_text(text, path, suffix, hints, project)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply, or defines a value by itself") from error
    is_prose = bool(blocks) or suffix in _PROSE
    found.left += unread_numbers(text, path, found, is_prose)
    if not (found or is_prose or suffix in BY_SUFFIX):
        found.left += _changes(text, path)
        if names_sets(text):
            found.add(read_names(text, path, hints))
    return found


def _changes(text: str, path: Path) -> list[Unjudged]:
    is_settings = path.name.lower().rpartition(".")[2] in (*_DATA, *_SETTINGS)
    return changed_settings(text, path) if is_settings else []


def _of_text(text: str, path: Path, suffix: str, hints: Hints, project: Project | None) -> Findings:
    if suffix in BY_SUFFIX:
        found = read_source(text, path, BY_SUFFIX[suffix], hints, project)
        return _with_other_constructs(found, text, path, hints)
    if suffix in _TREES or (suffix in _INI and _SECTION.search(text)):
        found = read_tree(_TREES.get(suffix, ini_tree)(text, path), str(path), path.stem)
        found.remarks += without_comments(text, path)[1]
        return _with_free_values(found)
    if suffix not in _DATA and is_a_language(text, path):
        return read_any_language(text, path, hints)
    return _by_content(text, path, suffix, hints, project)


def _with_other_constructs(found: Findings, text: str, path: Path, hints: Hints) -> Findings:
    """Initialiser lists, setters and builders give values in ways that the parser passes over."""
    if unread_numbers(text, path, found):
        known, more = set(numbers_in(found)), read_any_language(text, path, hints)
        for record in more.records:
            own = (cell for name, cell in record.cells.items() if quantity_of(name) in _OF_A_KEY)
            if any(number.value not in known for cell in own for number in readings(cell.value)):
                found.records.append(record)
    return found


def _by_content(
    text: str, path: Path, suffix: str, hints: Hints, project: Project | None
) -> Findings:
    if _JSON_START.match(text):
        return _with_free_values(_of_json(text, path, hints))
    if concrete.is_table(text):
        return concrete.read_table(text, str(path))
    if (language := language_of(text)) and (
        found := read_source(text, path, language, hints, project)
    ):
        return found
    names = {field_of(name) for name in _ASSIGNMENT.findall(text)} - {None}
    if suffix == "toml" or len(names) >= FIELDS_OF_A_SET or is_a_key(names):
        return _with_free_values(_of_toml(text, path, suffix, hints))
    try:
        found = _with_free_values(read_table(text, str(path), hints))
    except InputError:
        # One line of `name: value` looks like a header with no rows.
        if suffix in _DATA or not (found := read_any_language(text, path, hints)):
            raise
    return found if found or suffix in _DATA else read_any_language(text, path, hints)


def _of_json(text: str, path: Path, hints: Hints) -> Findings:
    """Comments and a last comma are no JSON, but editors allow them."""
    code, remarks = blanked(text, path, (x.span() for x in _JSON_EXTRAS.finditer(text) if x[2]))
    tree = parse_json(_JSON_EXTRAS.sub(lambda match: match[1] or " ", code), path)
    if is_own_file(tree):
        found = Findings(own=[read_own_file(tree, path, hints)])
    elif openfhe.is_context(tree):
        found = Findings(own=[openfhe.read_context(tree, path, hints)])
    else:
        found = read_tree(tree, str(path), path.stem)
    found.remarks += remarks
    return found


def _of_toml(text: str, path: Path, suffix: str, hints: Hints) -> Findings:
    try:
        tree = tomllib.loads(text)
    except ValueError as error:
        # Pasted assignments that are no TOML may be some language's, such as `q = 2**32`.
        if suffix != "toml" and (found := read_any_language(text, path, hints)):
            return found
        raise InputError(
            f'{path} is not valid TOML: {error}. A power goes in quotes: "2^-40"'
        ) from error
    found = read_tree(tree, str(path), path.stem)
    found.remarks += blanked(text, path, (x.span() for x in re.finditer("#.*", text)))[1]
    return found


def _of_document(
    blocks: list[Block], path: Path, hints: Hints, project: Project | None
) -> Findings:
    found, code = Findings(), Findings()
    relevant = [block for block in blocks if block.kind != "prose" and _may_hold_a_set(block)]
    if len(relevant) > MAX_BLOCKS:
        raise InputError(f"{path} has over {MAX_BLOCKS} tables and blocks of code: split it")
    for block in relevant:
        with found.reading(f"line {block.skipped_lines + 1}"):
            if block.kind == "table":
                found.add(read_table(block.text, str(path), hints, block.skipped_lines))
            else:
                text = "\n" * block.skipped_lines + block.text
                code.add(_of_text(text, path, block.language, hints, project))
    found.remarks += [
        Remark(f"{path}, line {block.skipped_lines + 1}", " ".join(block.text.split()))
        for block in blocks
        if block.kind == "prose"
    ]
    take_order_from_text(_with_free_values(found))
    if any(_OF_A_RUST_PROJECT.search(block.text) for block in blocks):
        for record in found.records:
            take_order_from_shortint(record)
    found.add(code)
    return found


def _may_hold_a_set(block: Block) -> bool:
    if block.kind == "table":
        return True
    if block.language in ("sh", "bash", "shell", "console"):
        return False
    names = (field_of(word) for word in set(re.findall(r"\w+", block.text)))
    return bool(SIGNS_OF_A_SET.search(block.text)) or count_core(names) > 1


def _with_free_values(found: Findings) -> Findings:
    """A caption or a note may state what all sets share, such as `q = 2^32`."""
    said = values_in(found.remarks)
    for record in found.records:
        take_from_text(record, said)
    return found
