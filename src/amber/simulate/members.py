"""Which genomes a simulated community has, and in what role."""

from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes
from amber.core.files import as_paths
from amber.errors import AmberError
from amber.features.composition import tetramer_frequencies
from amber.markers.profiles import MarkerProfiles
from amber.sequence.contigs import BASE_CODE, TEXT, Contigs, named_fastas
from amber.simulate.genomes import generate_genome
from amber.simulate.recipe import Recipe

# Each main genome in turn gets one of these shares of modern depth.
MODERN_SHARES = (0.0, 0.0, 0.4, 1.0, 0.0, 0.0)
RARE_DEPTH = 0.15  # of the median


class Member(NamedTuple):
    name: str
    replicons: list[Bytes]  # base codes
    modern_share: float = 0.0  # of its depth
    is_rare: bool = False  # so that only fragments of it assemble
    is_foreign: bool = False

    @property
    def state(self) -> str:
        return {0.0: "ancient", 1.0: "modern"}.get(self.modern_share, "mixed")


def choose_members(genomes: list[Path] | int, recipe: Recipe, rng: np.random.Generator) -> list[Member]:
    """The main genomes, then the rare ones, then the foreign DNA."""
    pool = _generated(genomes + recipe.rare, rng) if isinstance(genomes, int) else _read(genomes, "")
    main = recipe.pick or len(pool) - recipe.rare
    if not 1 <= main <= len(pool) - recipe.rare or 2 * recipe.relatives > main:
        raise AmberError(
            f"{len(pool)} genomes are too few for {max(1, main)} main ones, "
            f"{recipe.relatives} pairs of relatives among those, and {recipe.rare} rare ones"
        )
    if main < len(pool):
        pool = [pool[number] for number in _order(pool, recipe.relatives, rng)]
    return [
        *(each._replace(modern_share=share) for each, share in zip(pool[:main], cycle(MODERN_SHARES))),
        *(each._replace(is_rare=True) for each in pool[main : main + recipe.rare]),
        *(each._replace(is_foreign=True) for each in _read(as_paths(recipe.foreign), "foreign_")),
    ]


def _generated(count: int, rng: np.random.Generator) -> list[Member]:
    profiles, contents = MarkerProfiles.load(), rng.permutation(np.linspace(0.36, 0.64, count))
    return [Member(f"genome_{n}", [generate_genome(profiles, gc, rng)]) for n, gc in enumerate(contents, 1)]


def _read(paths: list[Path], prefix: str) -> list[Member]:
    members = []
    for number, (path, name) in enumerate(named_fastas(paths).items(), 1):
        contigs = Contigs.from_fasta(path)
        replicons = np.split(BASE_CODE[contigs.text], contigs.starts[1:])
        members.append(Member(f"{prefix}{number}_{'_'.join(name.split())}", replicons))
    return members


def _order(pool: list[Member], pairs: int, rng: np.random.Generator) -> list[int]:
    """A random order, led by pairs of a genome and the one that is most like it in composition."""
    left, chosen = rng.permutation(len(pool)).tolist(), []
    if pairs:
        texts = (TEXT[max(member.replicons, key=len)] for member in pool)
        words = np.vstack(
            [tetramer_frequencies(text, np.array([0]), np.array([len(text)])) for text in texts]
        )
        for _ in range(pairs):
            first = left.pop()
            chosen += [first, left.pop(np.abs(words[left] - words[first]).sum(axis=1).argmin())]
    return chosen + left
