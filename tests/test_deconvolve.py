import numpy as np
import polars as pl
import pysam
import pytest
from conftest import amber, inputs_of
from helpers import molecules, random_dna, table, write_alignments, write_fasta
from hypothesis import given
from hypothesis import strategies as st

from amber.deconvolve.bases import base_chance
from amber.deconvolve.workflow import deconvolve
from amber.sequence.contigs import Contigs
from amber.settings import Settings

ANCIENT = random_dna(12_000)
TRANSITION = str.maketrans("ACGT", "GTAC")


def with_transitions(text, sites):
    return "".join(base.translate(TRANSITION) if site in sites else base for site, base in enumerate(text))


SITES = set(range(300, 11_700, 130))
MODERN = with_transitions(ANCIENT, SITES)


def reads_of(folder, age):
    return list(pysam.AlignmentFile(str(folder / f"{age}_reads.bam")))


def run_on(folder, contig, lines, **options):
    folder.mkdir(exist_ok=True)
    inputs = (
        write_fasta(folder / "c.fa", {"c": contig}),
        [write_alignments(folder / "r.bam", {"c": contig}, lines)],
    )
    statistics = deconvolve(*inputs, folder / "out", **options).row(0, named=True)
    files = (folder / f"out/{age}_consensus.fa" for age in ("ancient", "modern"))
    return statistics, *(Contigs.from_fasta(file).sequence(0).decode() for file in files)


def wrong_and_uncalled(called, truth):
    return sum(a not in ("N", b) for a, b in zip(called, truth, strict=True)), called.count("N") / len(called)


@pytest.fixture(scope="module")
def mixture():
    return molecules("c", ANCIENT, 6000, 50, 0.35, 0.35), molecules("c", MODERN, 1500, 150, seed=1)


@given(st.integers(0, 3), st.floats(0, 0.2), st.floats(0, 1))
def test_base_chances_add_up(true, error, decay):
    decay *= true in (1, 2)
    assert sum(base_chance(true, found, error, decay) for found in range(4)) == pytest.approx(1)


@pytest.mark.parametrize("contig", [ANCIENT, MODERN], ids=["ancient contig", "modern contig"])
def test_strains_that_differ_only_by_transitions_are_both_recovered(tmp_path, mixture, contig):
    statistics, ancient, modern = run_on(
        tmp_path, contig, [*mixture[0], *mixture[1]], write_position_stats=True
    )
    for called, truth in ((ancient, ANCIENT), (modern, MODERN)):
        assert wrong_and_uncalled(called, truth) == (0, pytest.approx(0, abs=0.01))
    assert statistics["ancient_fraction"] == pytest.approx(0.8, abs=0.01)
    assert statistics["strain_differences"] == len(SITES)
    disputed = table(tmp_path / "out/position_stats.tsv").filter(pl.max_horizontal("^.*_p_other$") > 0.5)
    assert set(disputed["position"] - 1) == SITES


@pytest.mark.parametrize("single_stranded", [False, True])
def test_damage_in_the_contig_is_mended_and_no_modern_strain_invented(tmp_path, single_stranded):
    miscalled = with_transitions(ANCIENT, {site for site in SITES if ANCIENT[site] in "CG"})
    lines = molecules("c", ANCIENT, 5000, 50, 0.4, 0.4, single_stranded=single_stranded)
    statistics, ancient, modern = run_on(tmp_path, miscalled, lines)
    assert wrong_and_uncalled(ancient, ANCIENT) == (0, pytest.approx(0, abs=0.01))
    assert (set(modern), statistics["ancient_reads"]) == ({"N"}, 5000)


@pytest.mark.parametrize(("length", "fraction"), [(160, 0), (50, None)], ids=["modern", "full UDG"])
def test_undamaged_reads_give_no_ancient_genome(tmp_path, length, fraction):
    statistics, ancient, modern = run_on(tmp_path, MODERN, molecules("c", MODERN, 4000, length))
    assert (set(ancient), statistics["ancient_reads"]) == ({"N"}, 0)
    assert modern.count("N") < 100 if fraction == 0 else set(modern) == {"N"}
    assert np.nan_to_num(statistics["ancient_fraction"], nan=-1) == pytest.approx(
        -1 if fraction is None else 0
    )


def test_order_regions_and_threads_change_nothing_much(tmp_path, mixture, monkeypatch):
    lines = [*mixture[0], *mixture[1]]
    whole = run_on(tmp_path / "whole", ANCIENT, lines)
    monkeypatch.setattr("amber.deconvolve.spool.MOLECULES_PER_REGION", 700)
    monkeypatch.setattr("amber.formats.bgzf.BLOCKS_PER_BATCH", 1)
    parts = run_on(tmp_path / "parts", ANCIENT, lines[::-1], threads=3)
    assert parts[0] | {"contig": 0} == pytest.approx(whole[0] | {"contig": 0}, rel=0.002)
    assert wrong_and_uncalled(parts[1], ANCIENT) == (0, pytest.approx(0, abs=0.01))


def as_pair(line):
    name, flag, contig, start, mapq, _, _, _, _, bases, _ = line.split("\t")
    start, size, cycles = int(start), len(bases), min(len(bases), 40)
    other, flags = start + size - cycles, (99, 147) if flag == "0" else (163, 83)
    mates = (flags[0], start, other, size, bases[:cycles]), (flags[1], other, start, -size, bases[-cycles:])
    return [
        f"{name}\t{f}\t{contig}\t{at}\t{mapq}\t{cycles}M\t=\t{to}\t{span}\t{text}\t*"
        for f, at, to, span, text in mates
    ]


def test_every_record_is_written_once_and_mates_stay_together(tmp_path, mixture):
    pairs = [as_pair(line) for line in [*mixture[0], *mixture[1]]]
    lines = [first for first, _ in pairs] + [second for _, second in pairs]
    lines.append("lost\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\t*\tXB:B:s,1,2\tXZ:Z:text\tap:f:0.5\tNM:i:0")
    statistics, ancient, _ = run_on(tmp_path, ANCIENT, lines)
    assert (statistics["total_reads"], wrong_and_uncalled(ancient, ANCIENT)[0]) == (len(pairs), 0)
    seen = {}
    for age, (low, high) in {"ancient": (0.8, 1), "modern": (0, 0.2), "uncertain": (0.2, 0.8)}.items():
        for read in reads_of(tmp_path / "out", age):
            if read.query_name == "lost":
                assert [tag for tag, _ in read.get_tags()] == ["XB", "XZ", "NM"]
                continue
            assert low <= read.get_tag("ap") <= high
            seen.setdefault(read.query_name, []).append(read.get_tag("ap"))
    assert len(seen) == len(pairs)
    assert all(first == second for first, second in seen.values())
    assert np.mean([said[0] for name, said in seen.items() if name.startswith("r0")]) > 0.97


def test_minimum_depth_and_base_quality(tmp_path, mixture):
    _, ancient, _ = run_on(tmp_path / "deep", ANCIENT, mixture[0], settings=Settings(min_ancient_depth=25))
    assert 0.3 < ancient.count("N") / len(ancient) < 0.7
    poor = [line[:-1] + "+" * len(line.split("\t")[9]) for line in mixture[0]]
    statistics, ancient, _ = run_on(tmp_path / "poor", ANCIENT, poor, settings=Settings(min_baseq=20))
    assert (set(ancient), statistics["ancient_reads"]) == ({"N"}, len(poor))


def test_the_command_with_bins_and_two_libraries(community, run, tmp_path):
    amber("deconvolve", *inputs_of(community), "--bins", run / "contig_bins.tsv", "--output", tmp_path)
    verdicts = table(run / "damage_per_bin.tsv")
    assert {path.stem for path in tmp_path.glob("ancient_bins/*")} == set(
        verdicts.filter(pl.col("damage_class") != "modern")["bin"]
    )
    said = table(tmp_path / "deconvolution_per_bin.tsv")["ancient_fraction"]
    np.testing.assert_allclose(said, verdicts["p_ancient"], atol=0.04)

    reads = [read for path in tmp_path.glob("*_reads_lib[12].bam") for read in pysam.AlignmentFile(str(path))]
    posterior, truth = np.array([(read.get_tag("ap"), read.query_name[0] == "a") for read in reads]).T
    assert len(reads) == sum(pysam.AlignmentFile(str(path)).mapped for path in community.glob("*.bam"))
    for low in (0.05, 0.35, 0.65):
        band = (posterior > low) & (posterior < low + 0.3)
        assert truth[band].mean() == pytest.approx(posterior[band].mean(), abs=0.08)
    called, true = (
        Contigs.from_fasta(path).text for path in (tmp_path / "modern_consensus.fa", community / "modern.fa")
    )
    assert ((called != true) & (called != ord("N"))).mean() < 1e-4
