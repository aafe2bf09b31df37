import lzma

import numpy as np
import pytest
from conftest import shared
from helpers import contigs_of, markers_of, random_dna

from amber.markers.profiles import MarkerProfiles
from amber.markers.search import find_markers
from amber.output.bins import bin_statistics, reported_bins
from amber.sequence.binning import Binning
from amber.sequence.bins import Bins
from amber.sequence.contigs import LETTERS, Contigs
from amber.settings import Settings
from amber.simulate.genomes import generate_genome


def described(text):
    contigs = Contigs.from_records((str(at), text[at : at + 5000]) for at in range(0, len(text) - 500, 5000))
    bins = Bins(contigs, ["bin"], [np.arange(len(contigs))])
    row = bin_statistics(bins, find_markers(contigs, Settings(), 2), np.ones(len(contigs)))
    return row["domain"][0], row["tier"][0], row["completeness"][0]


def test_only_a_prokaryote_gets_a_tier():
    genome = LETTERS[generate_genome(MarkerProfiles.load(), 0.5, np.random.default_rng(0))].tobytes()
    assert described(genome)[:2] == ("bacteria", "high")
    assert described(random_dna(300_000).encode()) == ("unknown", None, None)
    spacers = (random_dna(2000, seed) + "A" * 15 for seed in range(200))
    assert described("".join(spacers).encode()) == ("eukaryote", None, None)


@pytest.mark.parametrize(
    ("pattern", "domains"),
    [
        ("foreign/fungus_yeast*", {"eukaryote"}),
        ("foreign/nematode*", {"eukaryote"}),
        ("foreign/plastids*", {"unknown", "eukaryote"}),
        ("foreign/phages*", {"unknown"}),
        ("genomes/Ehrlichia_ruminantium*", {"bacteria"}),
        ("genomes/Metamycoplasma_arth*", {"bacteria"}),
        ("genomes/Mancarchaeum*", {"archaea"}),
    ],
)
def test_real_genomes_get_their_domain(pattern, domains):
    path = next(shared(".").glob(pattern))
    text = b"".join(
        line.strip() for line in lzma.decompress(path.read_bytes()).splitlines() if not line.startswith(b">")
    )
    assert described(text[:3_000_000])[0] in domains


@pytest.mark.parametrize(("found", "twice", "is_reported"), [(80, 1, True), (30, 0, False), (55, 6, False)])
def test_a_bin_of_short_contigs_is_reported_if_its_markers_show_one_genome(found, twice, is_reported):
    contigs = contigs_of({str(n): "A" * 700 for n in range(400)})
    carried = [[marker] for marker in (*range(found), *range(twice))]
    markers = markers_of(carried + [[]] * (400 - len(carried)), 100)
    binning = Binning(contigs.digest, np.zeros(400, int), np.ones(400))
    assert bool(reported_bins(contigs, binning, markers, Settings()).names) == is_reported
