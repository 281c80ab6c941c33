"""One module a command, named after it. Its `command` is a function or a Typer group."""
