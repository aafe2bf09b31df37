"""The RNA genes that MIMAG asks for: barrnap's profiles for rRNA, and ARAGORN for tRNA."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from pyhmmer.easel import DigitalSequenceBlock, TextSequence
from pyhmmer.plan7 import HMM, HMMFile, LongTargetsPipeline

from amber.catalogue.genomes import joined
from amber.catalogue.trna import count_trna_types, likely_stretches
from amber.core.arrays import Bools, Bytes, Ints
from amber.core.compiled import kernel
from amber.core.parallel import stream
from amber.sequence.contigs import BASE_CODE, TEXT, UNKNOWN, Contigs, reverse_complement

GENES = {"rrna_5s": "5S_rRNA", "rrna_16s": "16S_rRNA", "rrna_23s": "23S_rRNA"}
# As in barrnap: the E-value of a hit, and the shares of a gene below which it is ignored, and partial.
E_VALUE, LEAST_SHARE, WHOLE_SHARE = 1e-6, 0.25, 0.8
# The profile of the short 5S gene aligns to little more than half of some complete ones.
PRESENT = dict(zip(GENES, (0.5, WHOLE_SHARE, WHOLE_SHARE), strict=True))
GAP = 100
# The two long genes are looked for only where this many words of a profile's consensus lie about in line.
WORD, FEWEST_WORDS, DRIFT = 12, 6, 256
ENDINGS = 4**10
PLAIN_WORDS = 40  # so many leave no doubt, and spare the alignment
MARGIN = 1000  # for insertions, which Patescibacteria's genes often have
SHORTEST_SEEDED = 1000
# Tables for `bytes.translate`.
PLAIN, COMPLEMENT = TEXT[BASE_CODE].tobytes(), TEXT[reverse_complement(BASE_CODE)[::-1]].tobytes()


class RnaGenes(NamedTuple):
    """Of each rRNA gene, the share that its most complete copy has."""

    rrna_5s: float
    rrna_16s: float
    rrna_23s: float
    trna_types: int  # of the 20 usual amino acids


@dataclass(frozen=True)
class GeneProfile:
    hmm: "HMM[Any]"

    @cached_property
    def _own_words(self) -> tuple[Ints, Ints, Bools]:
        """The consensus' words, sorted; their places; and which last 10 bases any of them has."""
        consensus = np.frombuffer((self.hmm.consensus or "").upper().replace("U", "T").encode(), np.uint8)
        places, words = _words(consensus, np.ones(ENDINGS, bool))
        words, first = np.unique(words, return_index=True)
        return words, places[first] + 1, np.bincount(words % ENDINGS, minlength=ENDINGS) > 0

    def _shared_words(self, text: Bytes) -> tuple[Ints, Ints]:
        """Where each lies in the text, and in the consensus."""
        own, places, has_ending = self._own_words
        sites, words = _words(text, has_ending)
        nearest = np.searchsorted(own, words).clip(max=len(own) - 1)
        is_shared = own[nearest] == words
        return sites[is_shared], places[nearest[is_shared]]

    def stretches(self, strands: list[Bytes]) -> list[Bytes]:
        """Those that may hold the gene, the likeliest first."""
        if self.hmm.M < SHORTEST_SEEDED:
            return strands
        found = []
        for text in strands:
            sites, places = self._shared_words(text)
            starts, counts = np.unique((sites - places) // DRIFT * DRIFT, return_counts=True)
            for start, count in zip(
                starts[counts >= FEWEST_WORDS], counts[counts >= FEWEST_WORDS], strict=True
            ):
                found.append((count, text[max(0, start - MARGIN) : start + self.hmm.M + MARGIN]))
        return [text for _, text in sorted(found, key=lambda each: -each[0])]

    def is_plainly_whole(self, text: Bytes) -> bool:
        """Whether words in line span the gene, and one contig has room for all of it."""
        sites, places = self._shared_words(text)
        in_line = np.abs(sites - places - np.median(sites - places)) < DRIFT
        # Without the outermost words, which may lie in line by chance.
        sites, places = sites[in_line][1:-1], places[in_line][1:-1]
        if len(sites) < PLAIN_WORDS or places[-1] - places[0] < WHOLE_SHARE * self.hmm.M:
            return False
        start, stop = sites[0] - places[0], sites[-1] + self.hmm.M - places[-1]
        return start >= 0 and stop <= len(text) and TEXT[UNKNOWN] not in text[start:stop]

    def share_found(self, stretches: list[Bytes], genome_length: int) -> float:
        alphabet, best = self.hmm.alphabet, 0.0
        if self.hmm.M >= SHORTEST_SEEDED and any(map(self.is_plainly_whole, stretches)):
            return 1.0
        for text in stretches:
            target = TextSequence(name="target", sequence=text.tobytes().decode()).digitize(alphabet)
            # An E-value is relative to the length searched, which here stands for both whole strands.
            limit = E_VALUE * len(text) / (2 * genome_length)
            search = LongTargetsPipeline(
                alphabet, E=limit, strand="watson", window_length=int(1.2 * self.hmm.M)
            )
            spans = [
                hit.best_domain.alignment
                for hit in search.search_hmm(self.hmm, DigitalSequenceBlock(alphabet, [target])).reported
            ]
            for first in spans:
                # An intron parts a gene into several hits.
                near = (
                    each for each in spans if abs(each.target_from - first.target_from) < self.hmm.M + MARGIN
                )
                best = max(
                    best,
                    len({state for each in near for state in range(each.hmm_from, each.hmm_to + 1)})
                    / self.hmm.M,
                )
            if best >= WHOLE_SHARE:
                break
        return round(best, 2) if best >= LEAST_SHARE else 0.0


@kernel
def _words(text: Bytes, has_ending: Bools) -> tuple[Ints, Ints]:
    """The places and the words that have one of some endings."""
    places, words = np.empty((2, len(text)), np.int32)
    word = known = count = 0
    for place, letter in enumerate(text):
        code = BASE_CODE[letter]
        word, known = (word << 2 | code & 3) & 4**WORD - 1, 0 if code == UNKNOWN else known + 1
        if known >= WORD and has_ending[word & ENDINGS - 1]:
            places[count], words[count] = place + 1 - WORD, word
            count += 1
    return places[:count], words[:count]


@cache
def _profiles(kingdom: str) -> list[GeneProfile]:
    with HMMFile(str(files("pybarrnap") / "db" / "hmm" / f"{kingdom}.hmm")) as file:
        named = {hmm.name: hmm for hmm in file}
    return [GeneProfile(named[name]) for name in GENES.values()]


def find_rna(genomes: list[tuple[Contigs, bool]], threads: int) -> list[RnaGenes]:
    """Each genome comes with whether it is an archaeon."""

    def scan(genome: tuple[Contigs, bool]) -> tuple[list[float], list[bytes]]:
        text = joined(genome[0], GAP).translate(PLAIN)
        strands = text, text.translate(COMPLEMENT)[::-1]
        letters = [np.frombuffer(strand, np.uint8) for strand in strands]
        profiles = _profiles("arc" if genome[1] else "bac")
        anywhere, small, large = (each.stretches(letters) for each in profiles)
        # The 5S gene mostly follows the 23S, and to find it whole there spares a search of the genome.
        places = [*large[:1], *anywhere], small, large
        shares = [each.share_found(some, len(text)) for each, some in zip(profiles, places, strict=True)]
        return shares, [stretch for strand in strands for stretch in likely_stretches(strand)]

    return [
        RnaGenes(five, small, large, count_trna_types(stretches))
        for (five, small, large), stretches in stream(scan, genomes, threads)
    ]
