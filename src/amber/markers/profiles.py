"""CheckM's profiles and collocated sets, and the rule for a hit."""

from __future__ import annotations

import io
import json
import lzma
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyhmmer.easel import AA, Alphabet, DigitalSequence, DigitalSequenceBlock
from pyhmmer.plan7 import HMM, Background, HMMFile, OptimizedProfile, Pipeline

from amber.core.arrays import Floats
from amber.core.files import StrPath
from amber.errors import AmberError

AMINO = Alphabet.amino()
MIN_COVERAGE = 0.3
DATA = files("amber.markers") / "data"


@dataclass(frozen=True)
class Profile:
    accession: str
    hmm: HMM[Any]
    optimised: OptimizedProfile[Any]
    cutoff: float  # bits, for the sequence
    domain_cutoff: float

    @property
    def emissions(self) -> Floats:
        """The chance of each residue at each match state."""
        return np.asarray(self.hmm.match_emissions)[1:]  # type: ignore[attr-defined]  # not in pyhmmer's stubs

    @property
    def raw_cutoff(self) -> float:
        """The emission score of a hit, before HMMER charges for its entry, exit and place in the protein."""
        return max(self.cutoff, self.domain_cutoff) + 2 * math.log2(self.hmm.M) + 8

    def p_value(self, bits: float) -> float:
        """That of a Forward score."""
        tail: Any = self.optimised.evalue_parameters
        return min(1, math.exp(-tail.f_lambda * (bits - tail.f_tau)))

    def matches(
        self, proteins: Sequence[DigitalSequence[AA]], **filters: Any
    ) -> Iterator[tuple[int, int, int]]:
        """Each protein that carries this marker: its name, which must be a number, and by how many residues
        it is too short for the profile's start and for its end."""
        pipeline = Pipeline(AMINO, T=self.cutoff, domT=self.domain_cutoff, **filters)
        # A search changes its profile, and other threads are using this one.
        for hit in pipeline.search_hmm(self.optimised.copy(), DigitalSequenceBlock(AMINO, proteins)).reported:
            alignments = [domain.alignment for domain in hit.domains.reported]
            best = max(alignments, key=lambda found: found.hmm_to - found.hmm_from, default=None)
            if best is not None and best.hmm_to - best.hmm_from + 1 >= MIN_COVERAGE * self.hmm.M:
                after = self.hmm.M - best.hmm_to - (hit.length - best.target_to)
                yield int(hit.name), best.hmm_from - best.target_from, after


@dataclass(frozen=True, eq=False)
class MarkerProfiles:
    profiles: list[Profile]
    sets: dict[str, list[list[int]]]  # per domain, collocated sets of indices into `profiles`

    @classmethod
    def load(cls, path: StrPath | None = None) -> MarkerProfiles:
        """The packaged profiles, or CheckM's markers out of an HMMER file."""
        return cls._read(Path(path)) if path else _packaged()

    @classmethod
    def _read(cls, path: Path | None) -> Self:
        named: dict[str, list[list[str]]] = json.loads((DATA / "sets.json").read_bytes())
        wanted = {marker for groups in named.values() for group in groups for marker in group}
        try:
            with HMMFile(
                path or io.BytesIO(lzma.decompress((DATA / "profiles.h3m.xz").read_bytes()))
            ) as file:
                found = {name: hmm for hmm in file if (name := _accession(hmm)) in wanted}
        except (OSError, ValueError, EOFError) as error:
            raise AmberError(f"{path}: not a readable HMMER file ({error})") from error
        if not found:
            raise AmberError(f"{path}: holds none of CheckM's marker profiles")
        index = {name: number for number, name in enumerate(sorted(found))}
        profiles = []
        for name in index:
            hmm = found[name]
            cutoffs = hmm.cutoffs.noise if name.startswith("TIGR") else hmm.cutoffs.gathering
            if cutoffs is None:
                raise AmberError(f"{path}: {name} has no score cutoff")
            profiles.append(Profile(name, hmm, hmm.to_profile(Background(AMINO)).to_optimized(), *cutoffs))
        sets = {
            domain: [kept for group in groups if (kept := [index[name] for name in group if name in index])]
            for domain, groups in named.items()
        }
        return cls(profiles, sets)


@cache
def _packaged() -> MarkerProfiles:
    return MarkerProfiles._read(None)


def _accession(hmm: HMM[Any]) -> str:
    return (hmm.accession or hmm.name).partition(".")[0]
