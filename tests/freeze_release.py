"""Writes what a release promises into a folder, for tests/released to hold later code to.

PYTHONPATH=CHECKOUT python tests/freeze_release.py CHECKOUT tests/released/frozen
"""

import enum
import hashlib
import importlib
import inspect
import json
import pkgutil
import re
import shutil
import sys
from pathlib import Path

import pydantic
import typer
from manual import blocks

import orpheus
from orpheus import cli

COPIED = [
    "one_lookup.py",
    "new_operator.py",
    "cpp_library/tally.py",
    "cpp_library/tally.cpp",
    "published_sets.csv",
    "drop_in/src/parameters.rs",
]
HASHED = [
    "add_bytes.rs",
    "overflow.rs",
    "drop_in/Cargo.toml",
    "drop_in/src/main.rs",
    "rust_library/Cargo.toml",
    "rust_library/src/main.rs",
]


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def parameters_of(value):
    """Such as `a /b= *c d:= **e`: `/` is by position only, `:` by name only, `=` optional."""
    if isinstance(value, enum.EnumType):
        return None
    if inspect.isclass(value) and issubclass(value, pydantic.BaseModel):
        # A model has no signature of its own until it is built.
        value.model_rebuild()
    try:
        parameters = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    shapes = ("/{}", "{}", "*{}", "{}:", "**{}")
    return " ".join(
        shapes[each.kind].format(each.name) + "=" * (each.default is not each.empty)
        for each in parameters
    )


def _is_public(member):
    return not member.startswith(("_", "model_"))


def names_in(manual):
    """What the packages export, what the manual names, and those classes' public members."""
    names = set(re.findall(r"\borpheus(?:\.\w+)+", manual))
    for module, imported in re.findall(r"^from (orpheus\S*) import (.*)", manual, re.MULTILINE):
        names |= {f"{module}.{name}" for name in imported.split(", ")}
    # The manual spells a module once, and then gives its other names bare.
    bare = set(re.findall(r"`(\w+)[`(]", manual))
    for name in names - {"orpheus._native"}:
        value = pkgutil.resolve_name(name)
        module = name if inspect.ismodule(value) else name.rpartition(".")[0]
        for word, value in vars(importlib.import_module(module)).items():
            if word in bare and getattr(value, "__module__", None) == module:
                names.add(f"{module}.{word}")
    for package in pkgutil.walk_packages(orpheus.__path__, "orpheus."):
        if package.ispkg:
            exported = getattr(importlib.import_module(package.name), "__all__", ())
            names |= {f"{package.name}.{name}" for name in exported}
    for name in list(names):
        if inspect.isclass(value := pkgutil.resolve_name(name)):
            names |= {f"{name}.{member}" for member in vars(value) if _is_public(member)}
    return {name: parameters_of(pkgutil.resolve_name(name)) for name in sorted(names)}


def offered_commands():
    """Each command's arguments in order, and its flags. Each is as a user may give it."""
    found = {}

    def visit(name, command):
        arguments, flags = [], {}
        for each in command.params:
            need = "required" if each.required else "optional"
            if each.param_type_name == "argument":
                arguments.append(f"{need} {each.name}")
                continue
            takes = "switch" if each.is_flag else "values" if each.multiple else "value"
            for flag in each.opts + each.secondary_opts:
                flags[flag.replace("_", "-")] = f"{need} {takes}"
        found[name] = {"arguments": arguments, "flags": flags}
        for word, inner in getattr(command, "commands", {}).items():
            visit(f"{name} {word}", inner)

    names = [module.name for module in pkgutil.iter_modules(cli.commands.__path__)]
    visit("orpheus", typer.main.get_command(cli._application(names)))
    return found


def main(checkout, folder):
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]
    (folder / "manual").mkdir(parents=True, exist_ok=True)
    for page in pages:
        for number, code in enumerate(blocks(page, "python"), 1):
            (folder / f"manual/{page.stem}-{number}.py").write_text(code)
    for name in COPIED:
        (folder / "examples" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(checkout / "examples" / name, folder / "examples" / name)
    copies = sorted([*folder.glob("manual/*"), *(folder / "examples" / name for name in COPIED)])
    documents = {
        "names": names_in("\n".join(page.read_text() for page in pages)),
        "commands": offered_commands(),
        "hashes": {
            "frozen": {str(path.relative_to(folder)): digest(path) for path in copies},
            "workspace": {name: digest(checkout / "examples" / name) for name in HASHED},
        },
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document, indent=1) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
