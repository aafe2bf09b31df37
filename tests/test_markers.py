import numpy as np
import pytest
from conftest import shared
from helpers import contigs_of, markers_of, reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from amber.catalogue.genomes import together
from amber.errors import AmberError
from amber.markers.estimates import estimate_bins
from amber.markers.profiles import MarkerProfiles
from amber.markers.quality import LACKS_END, LACKS_START, WHOLE, Markers
from amber.markers.search import find_markers
from amber.sequence.codons import CODON_BASES, RESIDUE, TGA
from amber.sequence.contigs import Contigs
from amber.settings import Settings

SETS = {"bacteria": [[0], [1, 2], [3, 4, 5]], "archaea": [[0, 1], [6], [7]]}
SEARCHES = ["fast", "full"]


@pytest.fixture(scope="module")
def library():
    return MarkerProfiles.load()


def test_packaged_sets(library):
    assert len(library.profiles) == 198
    assert {domain: len(sets) for domain, sets in library.sets.items()} == {"archaea": 102, "bacteria": 57}


@given(st.lists(st.integers(0, 7), min_size=1, max_size=20))
def test_quality_by_collocated_sets(carried):
    def mean_over(sets, value):
        return 100 * np.mean([np.mean([value(carried.count(marker)) for marker in group]) for group in sets])

    figures = [(mean_over(s, lambda n: n > 0), mean_over(s, lambda n: max(0, n - 1))) for s in SETS.values()]
    hits = np.arange(len(carried)), np.array(carried), np.zeros(len(carried), int)
    quality = Markers("", len(carried), list("abcdefgh"), SETS, *hits).quality(np.zeros(len(carried), int))
    expected = max(figures, key=lambda pair: round(pair[0], 6))
    assert (quality.completeness[0], quality.contamination[0]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("parts", "excess"), [((LACKS_END, LACKS_START), 0), ((LACKS_END, LACKS_END), 1), ((WHOLE, LACKS_END), 1)]
)
def test_only_different_parts_make_one_gene(parts, excess):
    assert markers_of([[0], [0]], 1, parts).quality(np.array([0, 0])).excess[0] == excess


def test_markers_tell_two_genomes_from_two_halves():
    markers = markers_of([range(50), range(50, 100), range(25, 75), []], 100)
    first, second, overlapping, bare = markers.hits(np.arange(4))
    assert markers.two_genome_odds(first, second) < -10 < 10 < markers.two_genome_odds(first, overlapping)
    assert markers.two_genome_odds(first, bare) == 0


def gene_for(library, accession, tryptophan="TGG"):
    (profile,) = (profile for profile in library.profiles if profile.accession == accession)
    rng = np.random.default_rng(0)
    codons = [
        rng.choice([c for c in range(64) if RESIDUE[c] == r and c != TGA])
        for r in profile.emissions.argmax(1)
    ]
    words = ["".join("ACGT"[base] for base in CODON_BASES[codon]) for codon in codons]
    return "ATG" + "".join(tryptophan if word == "TGG" else word for word in words) + "TAA"


def hits_of(library, sequences, accession, **settings):
    markers = find_markers(contigs_of(sequences), Settings(**settings), library=library)
    found = markers.hit_marker == markers.names.index(accession)
    return list(zip(markers.hit_contig[found].tolist(), markers.hit_part[found].tolist(), strict=True))


@pytest.mark.parametrize("search", SEARCHES)
def test_hit_rules(library, search):
    gene, spacer = gene_for(library, "PF00162"), "TTAGTTAGTTAGAGGAGGTTAATT"
    sequences = {
        "whole": spacer + gene + spacer,
        "reverse": reverse_complement(spacer + gene + spacer),
        "split by a stop": spacer + gene[:570] + "TAA" + spacer + "ATG" + gene[570:] + spacer,
        "twice": spacer + gene + spacer * 60 + gene + spacer,
        "under 30%": spacer + gene[:240] + "TAA" + spacer,
        "start": spacer + gene[:570],
        "end": gene[570:] + spacer,
    }
    expected = [(0, WHOLE), (1, WHOLE), (2, WHOLE), (3, WHOLE), (3, WHOLE), (5, LACKS_END), (6, LACKS_START)]
    assert hits_of(library, sequences, "PF00162", marker_search=search) == expected
    as_checkm = hits_of(library, sequences, "PF00162", marker_search=search, join_broken_genes=False)
    assert as_checkm == [(contig, WHOLE) for contig, _ in expected]


def test_genetic_code_4(library):
    gene = gene_for(library, "TIGR00344", tryptophan="TGA")
    assert hits_of(library, {"c": gene}, "TIGR00344") == [(0, WHOLE)]


def test_own_profile_file(library, tmp_path):
    with open(tmp_path / "checkm.hmm", "wb") as handle:
        for profile in library.profiles[:3]:
            profile.hmm.write(handle)
    loaded = MarkerProfiles.load(tmp_path / "checkm.hmm")
    assert [profile.accession for profile in loaded.profiles] == [p.accession for p in library.profiles[:3]]
    assert {marker for sets in loaded.sets.values() for group in sets for marker in group} == {0, 1, 2}
    (tmp_path / "bad.hmm").write_text("hello")
    with pytest.raises(AmberError, match="not a readable HMMER file"):
        MarkerProfiles.load(tmp_path / "bad.hmm")


@pytest.mark.slow
def test_whole_genomes_are_complete_and_clean(library):
    """Every eighth, and the reduced ones. `python -m benchmarks.genomes` checks them all."""
    paths = sorted(shared("genomes").glob("*.fna.xz"))
    reduced = [path for path in paths if "ycoplasm" in path.name or "Mancarchaeum" in path.name]
    bins = together({path.name: Contigs.from_fasta(path) for path in [*paths[::8], *reduced]})
    found = estimate_bins(bins, find_markers(bins.contigs, Settings(), 2, library))
    assert found["completeness"].min() > 95
    assert set(found["tier"]) == {"high"}
    assert {name for name, is_reduced in zip(bins.names, found["reduced"], strict=True) if is_reduced} >= {
        path.name for path in reduced
    }


@pytest.mark.slow
def test_fast_search_keeps_the_full_ones_hits_in_mycoplasmas(library):
    paths = sorted(shared("genomes").glob("*ycoplasm*.fna.xz"))
    contigs = together({path.name: Contigs.from_fasta(path) for path in paths}).contigs
    fast, full = (find_markers(contigs, Settings(marker_search=search), 2, library) for search in SEARCHES)
    assert full.presence.nnz > 200
    assert fast.presence.multiply(full.presence).sum() >= 0.99 * full.presence.nnz
