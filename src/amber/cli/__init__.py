"""The `amber` command. Commands import what they need when they run, so that --help is instant."""

import gc
import os
import signal
import sys
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from amber import __version__
from amber.cli import analyses, qc, stages
from amber.errors import AmberError

STOPPED = [128 + number for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)]
QC_HELP = "Flag contaminated, swapped or badly preserved samples."
PANELS = {"Commands": analyses.COMMANDS, "Stages of bin, for pipelines": stages.COMMANDS}


class Overview(TyperGroup):
    """Plain text, since loading Rich's renderer would double the time that `amber --help` takes."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        for panel in PANELS:
            members = (
                each for each in self.commands.values() if getattr(each, "rich_help_panel", "") == panel
            )
            with formatter.section(panel):
                formatter.write_dl([(str(each.name), str(each.help)) for each in members])
        formatter.write_paragraph()
        formatter.write_text(
            "amber COMMAND --help lists a command's options; amber --version prints the version."
        )


class Variadic(TyperCommand):
    """An option that may be repeated also takes several values at once, as in --bam *.bam."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeatable = {flag for option in self.params if option.multiple for flag in option.opts}
        words: list[str] = []
        for word in args:
            if not word.startswith("-") and len(words) > 1 and words[-2] in repeatable:
                words.append(words[-2])
            words.append(word)
        return super().parse_args(ctx, words)


def application(first_word: str) -> typer.Typer:
    """With only the command that is asked for, if any, since building them all takes a while."""
    app = typer.Typer(
        cls=Overview, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback(invoke_without_command=True)(amber)
    names = [name for commands in PANELS.values() for name in commands] + ["qc"]
    wanted = [first_word] if first_word in names else names
    for panel, commands in PANELS.items():
        for name in filter(wanted.__contains__, commands):
            app.command(name, cls=Variadic, rich_help_panel=panel)(commands[name])
    if "qc" in wanted:
        qc_app = typer.Typer(no_args_is_help=True, help=QC_HELP)
        for name, command in qc.COMMANDS.items():
            qc_app.command(name, cls=Variadic)(command)
        app.add_typer(qc_app, name="qc", rich_help_panel="Commands")
    return app


def amber(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """A genome binner for ancient DNA."""
    if version:
        print(__version__)
        raise typer.Exit


def _stop(number: int, _frame: object) -> None:
    """Unwind as Ctrl-C does, which removes temporary files."""
    raise SystemExit(128 + number)


def main() -> None:
    # Before NumPy loads: see amber.core.parallel.
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ[pool] = "1"
    for number in (signal.SIGTERM, signal.SIGHUP):
        # Under nohup, a hang-up is ignored, and must stay so.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _stop)
    try:
        application("".join(sys.argv[1:2]))(prog_name="amber")
    except (AmberError, OSError) as error:
        sys.exit(f"amber: {' '.join(str(error).splitlines())}")
    except MemoryError:
        print("amber: out of memory", file=sys.stderr)
        # As if the system had killed it for that, so that a pipeline tries again with more.
        sys.exit(128 + signal.SIGKILL)
    except SystemExit as end:
        if end.code in STOPPED:
            # Files are cleaned up by now, and an orderly exit would wait for threads that are still training.
            print("amber: interrupted", file=sys.stderr, flush=True)
            os._exit(int(end.code))
        raise
    finally:
        # Or Python would spend a second on its way out, searching the libraries for garbage.
        gc.freeze()
