"""`orpheus program`: compile a function or a netlist, and run it under encryption.

A client calls `encrypt` and `decrypt` for each request, so what only the others need is imported
when they run.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from orpheus import program as programs
from orpheus.cli import reporting
from orpheus.cli.options import (
    ChoicesOption,
    ClientKey,
    Output,
    Per,
    SchedulerOption,
    ServerKey,
    Threads,
    named_values,
    search_space,
)
from orpheus.cli.output import Format, FormatOption, line, note, progress, show, show_json, warn
from orpheus.errors import InputError, NegativeAnswer
from orpheus.program import Client, Compiled, Sender
from orpheus.program.client import Request
from orpheus.program.compiled import read_program
from orpheus.program.function import picked
from orpheus.program.ports import Port, located, spelled
from orpheus.program.proof import DEFAULT_SECONDS
from orpheus.program.runs import read_runs, read_value
from orpheus.runtime.files import check_apart, check_output

command = typer.Typer(
    no_args_is_help=True,
    help="""Compile a Python function or a netlist, and run it under encryption.

    \b
    Example:
      orpheus program compile adder.v --output adder.json
      orpheus program run adder.json --input a=3 --input b=0x10
    """,
)

CLIENT_KEY, SERVER_KEY = Path("program-client.key"), Path("program-server.key")
#: The characters of one input that `run` shows. A public table may have a million.
_MAX_ECHO = 400
File = Annotated[Path, typer.Argument(metavar="FILE", help="A file from `program compile`.")]
ClientsFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A file from `program client` or `program compile`.")
]
Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        metavar="NAME=VALUE",
        help="An input: decimal or 0x…, with commas in an array. Bytes are in hex. "
        "@FILE reads it from a file. Repeatable.",
    ),
]
FunctionOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which function, if the program has several.")
]


@command.command("compile")
def compile_(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A bundled program, a .py file, or a netlist: Verilog or BLIF in one file or "
            "several, Yosys JSON, AIGER, .bench or Bristol .txt.",
        ),
    ],
    output: Output,
    library: Annotated[
        str, typer.Option(help="The library whose cost model predicts its time.")
    ] = "orpheus",
    machine: Annotated[str, typer.Option(help="The machine that will run it.")] = "reference",
    perr: Annotated[
        str | None, typer.Option(help="The failure probability to meet.", show_default="2^-128")
    ] = None,
    per: Annotated[
        Per | None,
        typer.Option(help="What that is for; a block is a run.", show_default="bootstrap"),
    ] = None,
    security: Annotated[
        str | None, typer.Option(metavar="BITS", help="The security level.", show_default="128")
    ] = None,
    keep: Annotated[
        Path | None,
        typer.Option(
            metavar="OLD",
            help="An earlier version, whose keys, state and requests must stay valid.",
        ),
    ] = None,
    threads: Annotated[int, typer.Option(help="The cores that one run will have.")] = 1,
    arg: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="An argument of the function, a parameter of the Verilog module, or `cycles` or "
            "`top` of a netlist. Repeatable.",
        ),
    ] = None,
    include: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER", help="Look here too for Verilog's includes and $readmemh. Repeatable."
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Map the program by this method only, such as `gadgets`. Repeatable.",
        ),
    ] = None,
    choice: ChoicesOption = None,
    aes_parameters: Annotated[
        str,
        typer.Option(
            metavar="FILE|NAME", help="The AES or stream set of its transciphered inputs."
        ),
    ] = "aes-cbs-128",
    proof_seconds: Annotated[
        float, typer.Option(help="The most time for the proof that the mapping equals its source.")
    ] = DEFAULT_SECONDS,
    retest: Annotated[
        bool, typer.Option("--retest", help="Measure the noise at its worst nodes on real keys.")
    ] = False,
    format: FormatOption = Format.table,
    report: reporting.ReportOption = None,
) -> None:
    """Map a program to sums and look-ups, and search its parameters.

    Example: orpheus program compile examples/programs/compare.v --output compare.json
    """
    from orpheus.report.program import compilation_report

    check_output(output, *sources)
    with progress("mappings", is_even=False) as advance:
        result = programs.compile_program(
            sources,
            arguments=named_values(arg, "--arg", "NAME=VALUE"),
            include=include or (),
            library=library,
            machine=machine,
            perr=perr,
            per=per.value if per else None,
            keep=keep,
            security=security,
            threads=threads,
            methods=method or None,
            space=search_space(None, choice),
            aes_parameters=aes_parameters,
            proof_seconds=proof_seconds,
            progress=advance,
        )
    if retest:
        with progress("retest") as advance:
            result = result.retested(progress=advance)
    has_failed = result.retest is not None and not result.retest.passed
    if not has_failed:
        result.write(output)
    reporting.write(context, report, result)
    if format is Format.json:
        show_json(result.to_json())
    else:
        show(*compilation_report(result))
    for warning in result.warnings:
        warn(warning)
    if has_failed:
        raise NegativeAnswer(
            f"the measured noise is above what the formulas predict, so {output} was not written"
        )


@command.command()
def run(
    file: File,
    inputs: Inputs = None,
    function: FunctionOption = None,
    threads: Threads = None,
    format: FormatOption = Format.table,
) -> None:
    """Make keys, encrypt, evaluate, decrypt, and check against the clear result.

    An input that is not given is drawn at random. If the run is right, long inputs are cut
    short, except in JSON.

    Example: orpheus program run compare.json --input a=7 --input b=0xffffffff
    """
    from orpheus.libraries.build import baseline_warnings

    compiled = Compiled.read(file)
    with progress("rotations") as advance:
        values = _values(inputs, picked(compiled.functions, function).program.inputs)
        trial = programs.run_program(
            compiled, values, function=function, threads=threads, progress=advance
        )
    for warning in baseline_warnings():
        warn(warning)
    if format is Format.json:
        show_json(trial.to_json())
    else:
        # A wrong run shows its inputs whole, so that it can be repeated.
        shown = _listed(trial.inputs, _MAX_ECHO if trial.is_correct else None)
        line(f"Inputs:  {shown}\nOutputs: {_listed(trial.outputs)}")
        line(
            f"The evaluation took {trial.seconds:.2f} s on {trial.threads} thread(s): as long as "
            f"{trial.stock_bootstraps:,.1f} stock bootstraps of {trial.stock_pbs_ms:.1f} ms."
        )
    if not trial.is_correct:
        raise NegativeAnswer(f"the outputs differ from the clear ones: {_listed(trial.expected)}")


@command.command()
def graph(file: File, function: FunctionOption = None, format: FormatOption = Format.table) -> None:
    """Print the sums and look-ups that a program was mapped to, a line for each.

    Example: orpheus program graph compare.json
    """
    text = str(picked(Compiled.read(file).functions, function).mapping).removesuffix("\n")
    _report(format, text, {"lines": text.splitlines()})


@command.command("client")
def client_(file: File, output: Output, format: FormatOption = Format.table) -> None:
    """Server: write the client's file. It has the ports and parameters, and no graph or table.

    Example: orpheus program client compare.json --output compare-client.json
    """
    check_output(output, file)
    Compiled.read(file).for_client().write(output)
    _report(format, f"Send {output} to the client, and keep {file}.", {"output": str(output)})


@command.command()
def keygen(
    file: ClientsFile,
    client_key: ClientKey = CLIENT_KEY,
    server_key: ServerKey = SERVER_KEY,
    public_key: Annotated[
        Path | None, typer.Option(help="Also write a key with which others can encrypt.")
    ] = None,
    aes_client_key: Annotated[
        Path | None, typer.Option(help="The AES engine's client key, for transciphered inputs.")
    ] = None,
    security: Annotated[
        str, typer.Option(metavar="BITS", help="The least security level to accept.")
    ] = "128",
    perr: Annotated[
        str, typer.Option(help="The greatest failure probability of a bootstrap to accept.")
    ] = "2^-128",
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite existing keys.")] = False,
    format: FormatOption = Format.table,
) -> None:
    """Client: make a secret key, and the key to send to the server.

    Example: orpheus program keygen compare-client.json
    """
    from orpheus.aes.levels import KeyLevels

    compiled = read_program(file)
    for path in filter(None, (client_key, server_key, public_key)):
        check_apart(path, file)
    client = Client.generate(
        compiled,
        client_key,
        server_key,
        public_key=public_key,
        aes_client_key=aes_client_key,
        security=security,
        perr=perr,
        replace=replace,
    )
    levels = KeyLevels(compiled.security_bits, compiled.log2_perr, compiled.log2_perr_block)
    warnings = [*levels.security_warnings("this key set"), *levels.failure_warnings("a run")]
    paths = {"client_key": str(client_key), "server_key": str(server_key)}
    paths |= {"public_key": str(public_key)} if public_key else {}
    to_senders = f" Anyone who has {public_key} can encrypt." if public_key else ""
    _report(
        format,
        f"Key set {client.key_set} has {levels}.\n"
        f"Keep {client_key} secret, and send {server_key} to the server.{to_senders}",
        {"key_set": client.key_set, **paths, **levels.to_json(), "warnings": warnings},
    )
    for warning in warnings:
        warn(warning)


@command.command()
def encrypt(
    file: ClientsFile,
    output: Output,
    inputs: Inputs = None,
    runs: Annotated[
        Path | None,
        typer.Option(
            help="The inputs, from a file or - for standard input: CSV with a row for each run, "
            "or JSON objects."
        ),
    ] = None,
    function: FunctionOption = None,
    client_key: ClientKey = CLIENT_KEY,
    public_key: Annotated[
        Path | None, typer.Option(help="Encrypt with this public key, and not the client key.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Client: encrypt the inputs of one run, or of many. Each --input serves all runs.

    A sender may give some inputs only, or a part of an array such as bids[3].
    Other users of this machine can see a command line, so give secret inputs with --runs.

    Example: orpheus program encrypt compare-client.json --runs inputs.csv --output inputs.tfhe
    """
    check_output(output, file, *([runs] if runs else []))
    compiled = read_program(file)
    called = compiled.client_function(function)
    own = [port for port in called.program.inputs if not port.transciphered]
    shared, rows = _values(inputs, own, output), None if runs is None else read_runs(runs, own)
    for name in sorted({name for row in rows or [] for name in row} & shared.keys()):
        raise InputError(f"`{name}` is in {runs} too: drop --input {name}")
    request = Request.of(called, shared if rows is None else [row | shared for row in rows])
    sender = Sender(compiled, public_key) if public_key else Client(compiled, client_key)
    count, left_out = sender.encrypt(request, output), request.left_out
    result = {"runs": count, "output": str(output), "left_out": left_out}
    _report(format, f"Encrypted {count} run(s) into {output}.", result)
    if left_out:
        note(f"Other senders must give the rest of: {', '.join(left_out[:40])}.")


@command.command()
def evaluate(
    file: File,
    output: Output,
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="The files from `program encrypt`, one a sender.")
    ] = None,
    function: FunctionOption = None,
    public: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="NAME=VALUE",
            help="A public input. @FILE reads it from a file. Repeatable.",
        ),
    ] = None,
    state: Annotated[
        Path | None, typer.Option(help="The file that keeps the state. A new one is made.")
    ] = None,
    transciphered: Annotated[
        Path | None, typer.Option(help="The file from `aes transcipher`: one run for each record.")
    ] = None,
    server_key: ServerKey = SERVER_KEY,
    threads: Threads = None,
    scheduler: SchedulerOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Server: run the program on encrypted inputs. After an interruption, it goes on.

    Example: orpheus program evaluate compare.json inputs.tfhe --output results.tfhe
    """
    check_output(output, file)
    compiled = Compiled.read(file)
    ports = [port for port in picked(compiled.functions, function).program.inputs if port.public]
    values = _values(public, ports, output)
    server = programs.Server(compiled, server_key, threads=threads)
    with progress("rotations") as advance:
        count = server.evaluate(
            inputs,
            output,
            function=function,
            public=values,
            state=state,
            transciphered=transciphered,
            scheduler=scheduler,
            progress=advance,
        )
    _report(
        format, f"Evaluated {count} run(s) into {output}.", {"runs": count, "output": str(output)}
    )


@command.command()
def decrypt(
    file: ClientsFile,
    results: Annotated[Path, typer.Argument(help="The file from `program evaluate`.")],
    function: FunctionOption = None,
    client_key: ClientKey = CLIENT_KEY,
    format: FormatOption = Format.table,
) -> None:
    """Client: print the outputs, a line for each run.

    Example: orpheus program decrypt compare-client.json results.tfhe
    """
    compiled = read_program(file)
    runs = Client(compiled, client_key).decrypt(results, function=function)
    texts = [{name: spelled(value) for name, value in run.items()} for run in runs]
    alone = {"outputs": texts[0]} if len(texts) == 1 else {}
    _report(format, "\n".join(map(_listed, runs)), {**alone, "runs": texts})
    # Stored results always open, even where they may be wrong.
    compiled.refuse_if_biased()


def _values(pairs: list[str] | None, ports: list[Port], *outputs: Path) -> dict[str, object]:
    texts = named_values(pairs, "--input", "NAME=VALUE", spelling=str, may_be_empty=True)
    values, by_name = dict[str, object](texts), {port.name: (port, 0) for port in ports}
    for name, text in texts.items():
        if text.startswith("@") and (found := located(by_name, name)):
            for output in outputs:
                check_apart(output, text[1:])
            values[name] = read_value(Path(text[1:]), found[0])
    return values


def _listed(values: Mapping[str, Any], width: int | None = None) -> str:
    def entry(name: str) -> str:
        text = spelled(values[name], decimal=True)
        return f"{name}={text}" if text == text[:width] else f"{name}={text[:width]}…"

    return " ".join(map(entry, values))


def _report(format: Format, text: str, result: Mapping[str, object]) -> None:
    if format is Format.json:
        show_json(result)
    else:
        line(text)
