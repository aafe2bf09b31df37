import math
from collections import Counter

import numpy as np
import pytest
from helpers import contigs_of, evidence_of, molecules, random_dna, reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from amber.features.composition import TETRAMERS, chaos_game, tetramer_frequencies
from amber.features.damage import damage_features
from amber.features.extract import extract_features
from amber.reads import layout
from amber.settings import Settings

DNA = st.text("ACGTacgtN", min_size=0, max_size=400).map(lambda text: text + "ACGGTCA")
SEQUENCES = {name: random_dna(6000, seed) for seed, name in enumerate(["old", "new", "both", "bare"])}


def kmers(text, k):
    words = (text[start : start + k].upper() for start in range(len(text) - k + 1))
    return [word for word in words if "N" not in word]


@given(DNA)
def test_tetramers(text):
    counts = Counter(min(word, reverse_complement(word)) for word in kmers(text, 4))
    contigs = contigs_of({"pad": "GG", "c": text})
    found = tetramer_frequencies(contigs.text, contigs.starts, contigs.lengths)[1]
    assert len(TETRAMERS) == 136
    np.testing.assert_allclose(found, [counts[word] / counts.total() for word in TETRAMERS], rtol=1e-6)


@given(DNA)
def test_chaos_game(text):
    def play(k):
        grid = np.zeros((2**k, 2**k))
        for word in kmers(text, k):
            x = y = 0.5
            for base in word:
                x, y = (x + (base in "GT")) / 2, (y + (base in "CG")) / 2
            grid[int(x * 2**k), int(y * 2**k)] += 1
        shares = grid[grid > 0] / grid.sum()
        return np.array([-(shares * np.log2(shares)).sum(), (grid > 0).mean(), grid.std() / grid.mean()])

    expected = [*play(5), *(play(5) - play(4)), *(play(6) - play(5))]
    np.testing.assert_allclose(chaos_game(contigs_of({"c": text}))[0], expected, atol=1e-4)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    lines = {
        "old": molecules("old", SEQUENCES["old"], 12_000, 50, five=0.4, three=0.3, decay=0.5),
        "new": molecules("new", SEQUENCES["new"], 2000, 200),
        "both": molecules("both", SEQUENCES["both"], 3000, 50, 0.4, 0.3, 0.5)
        + molecules("both", SEQUENCES["both"], 1000, 200, seed=1),
    }
    rng = np.random.default_rng(0)
    for number, line in enumerate(lines["old"][:1500]):
        fields = line.split("\t")
        place = rng.integers(-5, 5) % len(fields[9])
        fields[9] = fields[9][:place] + rng.choice(list("ACGT")) + fields[9][place + 1 :]
        lines["old"][number] = "\t".join(fields)
    every = [line for some in lines.values() for line in some]
    return lines, evidence_of(tmp_path_factory.mktemp("library"), SEQUENCES, every)


def values_of(library):
    found = damage_features([library[1]], np.arange(4), Settings())
    return {
        name: dict(zip(found.columns, row, strict=True))
        for name, row in zip(SEQUENCES, found.values, strict=True)
    }


def test_rates_and_lengths_equal_a_plain_count(library):
    seen, lengths = Counter(), []
    for line in library[0]["old"]:
        fields = line.split("\t")
        read, start = fields[9], int(fields[3]) - 1
        reference = SEQUENCES["old"][start : start + len(read)]
        if fields[1] == "16":
            read, reference = reverse_complement(read), reverse_complement(reference)
        lengths.append(len(read))
        for position in range(5):
            seen["5p", position, reference[position] + read[position]] += 1
            seen["3p", position, reference[-1 - position] + read[-1 - position]] += 1

    def count(end, pairs, positions=range(5)):
        return sum(n for (e, p, pair), n in seen.items() if e == end and p in positions and pairs(pair))

    def rate(end, change, positions=range(5)):
        return count(end, change.__eq__, positions) / count(end, lambda pair: pair[0] == change[0], positions)

    expected = {f"ct_5p_{p + 1}": rate("5p", "CT", [p]) for p in range(5)}
    expected |= {f"ga_3p_{p + 1}": rate("3p", "GA", [p]) for p in range(5)}
    expected |= {"tc_5p": rate("5p", "TC"), "ct_3p": rate("3p", "CT")}
    for end, named in (("5p", ("CT", "TC")), ("3p", ("GA", "CT"))):
        others = count(end, lambda pair, named=named: pair[0] != pair[1] and pair not in named)
        expected[f"other_{end}"] = others / count(end, bool)
    expected |= {"fragment_mean": np.mean(lengths), "fragment_sd": np.std(lengths)}
    found = values_of(library)["old"]
    assert len(found) == 20
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert (found["lambda5"], found["lambda3"]) == pytest.approx((0.5, 0.5), abs=0.06)


def test_depth_by_population(library):
    found = values_of(library)
    depths = {
        name: [math.expm1(found[name][f"log_depth_{age}"]) for age in ("ancient", "modern")] for name in found
    }
    assert depths["old"] == pytest.approx([12_000 * 50 / 6000, 0], abs=2)
    assert depths["new"] == pytest.approx([0, 2000 * 200 / 6000], abs=2)
    assert depths["both"] == pytest.approx([3000 * 50 / 6000, 1000 * 200 / 6000], abs=2)


def test_a_contig_without_reads_has_no_rates(library):
    found = values_of(library)["bare"]
    assert [name for name, value in found.items() if not np.isnan(value)] == [
        "log_depth_ancient",
        "log_depth_modern",
    ]


def test_damage_summary(library):
    confidence, rate, share, _ = damage_features([library[1]], np.arange(4), Settings()).summary.T
    np.testing.assert_allclose(share[:3], [1, 0, 0.75], atol=0.02)
    np.testing.assert_allclose(rate[:3], [0.35, 0, 0.26], atol=0.02)
    np.testing.assert_allclose(confidence, [12_000 / 12_060, 2000 / 2060, 4000 / 4060, 0], atol=0.002)


def test_published_inputs(library):
    evidence = library[1]
    features = extract_features(contigs_of(SEQUENCES), [evidence], Settings.of("published"))
    assert features.inputs.shape == (4, 138)
    assert features.views.shape == (4, 6, 138)
    probed = evidence.probes[:].reshape(4, 6000 // layout.PROBE)
    for column, raw in (
        (136, np.log(probed.mean(axis=1) + 0.5)),
        (137, np.log1p(probed.std(axis=1, ddof=1))),
    ):
        np.testing.assert_allclose(features.inputs[:, column], 3 * (raw - raw.mean()) / raw.std(), atol=1e-4)
    assert len(np.unique(features.views[0], axis=0)) == 6
    np.testing.assert_allclose(features.views.mean(axis=1), features.inputs, atol=0.2)


def test_pieces_come_from_alternate_halves(tmp_path):
    sequences = {"c": "AC" * 1500 + "GA" * 1500, "d": random_dna(6000)}
    features = extract_features(contigs_of(sequences), [evidence_of(tmp_path, sequences, [])], Settings())
    first_half_word = features.views[0, :, TETRAMERS.index("ACAC")]
    assert first_half_word[::2].min() > first_half_word[1::2].max() + 1
