"""Build a benchmark community: `python -m benchmarks.communities KIND GENOMES OUTPUT [--seed N]`.

GENOMES is a folder of FASTA files. benchmarks/genomes.tsv lists those behind the published figures.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from amber.simulate.community import simulate_community
from amber.simulate.recipe import Recipe

USUAL = Recipe(depth_spread=0.6, accessory=0.1)
# The median depth, and the recipe.
KINDS = {
    "relatives": (10, replace(USUAL, pick=20, relatives=4)),
    "rare": (10, replace(USUAL, pick=20, relatives=4, rare=60, damage=0.08, modern_length=80)),
    "libraries": (10, replace(USUAL, pick=20, relatives=4, kinds=("ds", "ds", "half-udg", "ss"))),
    "foreign": (10, replace(USUAL, pick=20, relatives=4, rare=30, kinds=("ds", "full-udg"))),
    "crowded": (8, replace(USUAL, pick=100, relatives=25)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("genomes", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--foreign", type=Path, nargs="+", default=[], help="FASTA of other DNA, or folders")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if given.kind == "foreign" and not given.foreign:
        parser.error("this kind needs --foreign")
    depth, recipe = KINDS[given.kind]
    simulate_community(
        given.output, given.genomes, 1, depth, given.seed, replace(recipe, foreign=given.foreign)
    )


if __name__ == "__main__":
    main()
