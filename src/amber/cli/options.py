"""Options that commands share, and those that follow from `Settings`."""

import functools
import inspect
import logging
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from typer import Context, Exit, Option

from amber.errors import check_range
from amber.settings import EVERYDAY, PRESETS, Settings

Command = Callable[..., None]
ContigsFile = Annotated[Path, Option("--contigs", help="The assembly: FASTA, plain or compressed.")]
_BAM = Option("--bam", help="Reads aligned to it: BAM, CRAM or SAM, as PATH or NAME=PATH. One per library.")
Bams = Annotated[list[Path], _BAM]
OptionalBams = Annotated[list[Path] | None, _BAM]
Depths = Annotated[
    list[Path] | None,
    Option(
        "--depth",
        help="In place of reads, depths from MetaBAT, CoverM or strobealign --aemb: files or a folder.",
    ),
]
AssemblyGraph = Annotated[
    Path | None,
    Option("--assembly-graph", help="The assembler's graph, in GFA or FASTG, for links between contigs."),
]
Title = Annotated[str | None, Option("--name", help="The report's title.", show_default="the output's name")]
StartFrom = Annotated[
    list[Path] | None,
    Option("--start-from", help="Another binner's bins, to start from too. One per binner."),
]
OutputDirectory = Annotated[Path, Option("--output", help="Folder for the results.")]
Hmm = Annotated[Path | None, Option("--hmm", help="CheckM's checkm.hmm, in place of the packaged profiles.")]


_BINS = Option("--bins", help="Any binner's bins: a folder of FASTA files, or a table.")
BinsPath = Annotated[Path | None, _BINS]
GivenBins = Annotated[Path, _BINS]
Runs = Annotated[
    list[Path] | None, Option("--run", help="From amber bin, assess or resolve. One per assembly.")
]
LibrariesSheet = Annotated[
    Path | None, Option("--libraries", help="In place of --run, a table: assembly, run, sample and control.")
]


def _parameter(name: str, kind: Any, default: Any, option: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def _setting_option(setting: Field[Any]) -> inspect.Parameter:
    """Its default is None, so that a preset's value stands unless the option is given."""
    choices = "|".join(get_args(setting.type)) if get_origin(setting.type) is Literal else None
    kind: Any = str if choices else setting.type
    text, group = setting.metadata["help"], setting.metadata["group"]
    option = Option(
        help=text,
        show_default=str(setting.default).lower(),
        rich_help_panel=group,
        metavar=choices,
        hidden=setting.name not in EVERYDAY,
    )
    return _parameter(setting.name, kind | None, None, option)


def _show_all(context: Context, wanted: bool) -> None:
    if wanted:
        for option in context.command.params:
            option.hidden = False  # type: ignore[attr-defined]
        print(context.get_help(), end="")
        raise Exit


def _with_options(command: Command, run: Command, taken: str, added: list[inspect.Parameter]) -> Command:
    """Make `run` look like `command`, with some options in place of the argument that it fills in."""
    own = inspect.signature(command).parameters.values()
    parameters = [*(each.replace(kind=each.KEYWORD_ONLY) for each in own if each.name != taken), *added]
    functools.update_wrapper(run, command)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def threaded(command: Command) -> Command:
    """Give a command --threads and --verbose, and pass it `threads` if it takes them."""

    def run(threads: int | None, verbose: bool, **given: Any) -> None:
        if "threads" in inspect.signature(command).parameters:
            given["threads"] = _checked_threads(threads)
        _start_log(verbose)
        command(**given)

    added = [
        _parameter("threads", int | None, None, Option(help="Cores to use.", show_default="all")),
        _parameter("verbose", bool, False, Option("--verbose", help="Log what each stage learns.")),
    ]
    return _with_options(command, run, "threads", added)


def configured(*groups: str) -> Callable[[Command], Command]:
    """As `threaded`, and give it the options of some groups of settings, which it gets as `settings`."""
    chosen = [setting for setting in fields(Settings) if setting.metadata["group"] in groups]
    added = [
        _parameter("preset", str | None, None, Option(help="A set of defaults.", metavar="|".join(PRESETS))),
        _parameter(
            "settings_file", Path | None, None, Option("--settings", help="JSON, as amber settings prints.")
        ),
        *map(_setting_option, chosen),
    ]
    everything = Option("--help-all", help="Show every setting.", callback=_show_all, is_eager=True)
    added.append(_parameter("help_all", bool, False, everything))
    if "Encoder" in groups:
        cpu = Option("--cpu", help="As --device cpu.", rich_help_panel="Encoder", hidden=True)
        added.append(_parameter("cpu", bool, False, cpu))

    def decorate(command: Command) -> Command:
        def run(preset: str | None, settings_file: Path | None, help_all: bool, **given: Any) -> None:
            changes = {
                setting.name: value for setting in chosen if (value := given.pop(setting.name)) is not None
            }
            changes |= {"device": "cpu"} if given.pop("cpu", False) else {}
            changes |= {"preset": preset} if preset else {}
            settings = Settings.load(settings_file, **changes) if settings_file else Settings.of(**changes)
            command(**given, settings=settings)

        return threaded(_with_options(command, run, "settings", added))

    return decorate


def _checked_threads(threads: int | None) -> int:
    from joblib import cpu_count

    if threads is not None:
        check_range("threads", threads, 1, 1024)
    return threads or cpu_count()


def _start_log(verbose: bool) -> None:
    from amber.core.progress import log

    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
