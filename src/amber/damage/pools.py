"""Libraries of like content, added up, so that the work on each contig does not grow with their number."""

from collections.abc import Sequence

import numpy as np

from amber.core.arrays import Floats, Ints, groups, labels_of
from amber.core.parallel import gather
from amber.damage.library import LibraryDamage
from amber.formats.depths import LibraryDepth
from amber.reads.evidence import Pool, ReadEvidence
from amber.reads.libraries import Libraries, Library, aligned
from amber.settings import Settings

MAX_POOLS = 24
COMPARED_CONTIGS = 5000
UNLIKE = 100.0  # far beyond any distance between two libraries' contents


def group_libraries(libraries: Libraries, damage: list[LibraryDamage], threads: int = 1) -> list[Ints]:
    """The members of each pool. Libraries that were prepared in different ways stay apart."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    longest = np.argsort(-libraries[0].lengths, kind="stable")[:COMPARED_CONTIGS]
    bases = np.array(gather(lambda library: (library.depth * library.lengths)[longest], libraries, threads))
    points = np.sqrt(bases / (bases.sum(axis=1, keepdims=True) + 1))
    if damage:
        points = np.hstack([points, UNLIKE * _kinds(damage)])
    return groups(cut_tree(linkage(points, "ward"), MAX_POOLS)[:, 0])


def pool_numbers(pools: list[ReadEvidence], libraries: int) -> Ints:
    """Each library's pool, from 0."""
    members = [pool.members if isinstance(pool, Pool) else [at] for at, pool in enumerate(pools)]
    return labels_of(list(map(np.array, members)), libraries)


def pooled(libraries: Libraries, settings: Settings, threads: int = 1) -> Libraries:
    """The libraries themselves, unless there are more than MAX_POOLS."""
    if len(libraries) <= MAX_POOLS:
        return libraries
    known = aligned(libraries)
    damage = LibraryDamage.of_each(known, settings, threads) if known else []

    def added_up(pool: tuple[int, Ints]) -> Library:
        name, members = f"pool{pool[0] + 1}", pool[1]
        if not known:
            return _summed_depths(name, [libraries[at] for at in members])
        return Pool.of(name, known, members, damage[members[0]].library_type, damage[members[0]].udg)

    return gather(added_up, enumerate(group_libraries(libraries, damage, threads)), threads)


def _kinds(damage: list[LibraryDamage]) -> Floats:
    """A column for each way of preparation."""
    kinds = [
        str((each.library_type, each.udg, each.is_damaged and (each.single_stranded, each.treatment)))
        for each in damage
    ]
    return (np.array(kinds)[:, None] == np.unique(kinds)).astype(float)


def _summed_depths(name: str, libraries: Sequence[LibraryDepth | ReadEvidence]) -> LibraryDepth:
    depth, variance = np.sum([(each.depth, each.depth_variance) for each in libraries], axis=0)
    return LibraryDepth(name, libraries[0].lengths, depth, variance)
