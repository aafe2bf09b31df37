"""The commands that users run."""

from pathlib import Path
from typing import Annotated

from typer import Option

from amber.cli.options import ALL_GROUPS, Bams, Command, ContigsFile, Hmm, OutputDirectory, configured
from amber.settings import Settings


@configured(*ALL_GROUPS)
def bin_(
    contigs: ContigsFile,
    bams: Bams,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    hmm: Hmm = None,
    work: Annotated[
        Path | None, Option(help="Keep stage files here, for runs with other settings to reuse.")
    ] = None,
) -> None:
    """Bin an assembly into genomes."""
    from amber.cli.summary import print_bins
    from amber.workflow import bin_assembly

    print_bins(bin_assembly(contigs, bams, output, settings, threads, hmm, work), output)


def simulate(
    output: OutputDirectory,
    genome: Annotated[list[Path] | None, Option(help="A genome's FASTA file. Once per genome.")] = None,
    generate: Annotated[int, Option(help="Genomes to generate if none is given.")] = 6,
    libraries: Annotated[int, Option(help="Number of libraries.")] = 1,
    depth: Annotated[float, Option(help="Median depth of a genome.")] = 12,
    seed: Annotated[int, Option(help="Random seed.")] = 1,
) -> None:
    """Make a small ancient community with known truth."""
    from amber.simulate.community import simulate_community

    simulate_community(output, genome or generate, libraries, depth, seed)
    print(f"Contigs, alignments and truth are in {output}")


COMMANDS: dict[str, Command] = {"bin": bin_, "simulate": simulate}
