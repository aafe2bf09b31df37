import gzip
import subprocess

import numpy as np
import polars as pl
import pytest
from conftest import amber, inputs_of, program, shared
from helpers import molecules, random_dna, table, write_alignments, write_fasta
from hypothesis import given
from hypothesis import strategies as st
from pyaragorn import RNAFinder

from amber import AmberError, catalogue_genomes
from amber.catalogue.abundance import expected_breadth, reach_of
from amber.catalogue.ani import AniIndex
from amber.catalogue.quality import mimag
from amber.catalogue.rna import PRESENT, find_rna
from amber.catalogue.trna import count_trna_types, likely_stretches
from amber.formats.quality_tables import read_quality_table
from amber.sequence.contigs import Contigs

ONE, OTHER = random_dna(60_000, 1), random_dna(60_000, 2)


def mutated(text, rate):
    rng = np.random.default_rng(0)
    return "".join("CGTA"["ACGT".index(base)] if rng.random() < rate else base for base in text)


@pytest.fixture
def genomes(tmp_path):
    """A genome, a strain of it in short contigs, a species 8% away, and a stranger."""
    (folder := tmp_path / "genomes").mkdir()
    strain = mutated(ONE, 0.01)
    write_fasta(folder / "one.fa", {"a": ONE})
    write_fasta(folder / "007.fna", {f"k|{at}": strain[at : at + 2000] for at in range(0, 60_000, 2000)})
    write_fasta(folder / "cousin.fa", {"c": mutated(ONE, 0.08)})
    write_fasta(folder / "other.fa", {"d": f"NN{OTHER}nn"})
    write_fasta(folder / "bin.unbinned.fa", {"e": "ACGT"})
    return folder


def test_species_references_and_files(genomes, tmp_path):
    reference = write_fasta(tmp_path / "known.fa", {"x": mutated(OTHER, 0.02)})
    found = catalogue_genomes(out := tmp_path / "out", genomes=genomes, references=reference)
    assert found["genome"].to_list() == ["007", "cousin", "one", "other"]
    assert found["representative"].to_list() == [False, True, True, True]
    assert found["species_cluster"][0] == found["species_cluster"][2] != found["species_cluster"][1]
    assert found["closest_reference"].to_list() == [None, None, None, "known"]
    (pair,) = table(out / "ani.tsv").filter(pl.col("ani") > 95).select("ani", "aligned_fraction").rows()
    assert pair == pytest.approx((99, 1), abs=0.4)
    assert Contigs.from_fasta(out / "genomes/other.fa.gz").sequence(0).decode() == OTHER
    assert Contigs.from_fasta(out / "genomes/007.fa.gz").headers[1] == "contig_2 k|2000"
    assert Contigs.from_fasta(out / "representatives.fa.gz").names == ["cousin|c", "one|a", "other|d"]
    assert catalogue_genomes(out, genomes=genomes, ani=88)["representative"].sum() == 2


def test_presence_follows_breadth_and_na_means_never_mapped(genomes, tmp_path):
    whole = molecules("one|a", ONE, 3000, five=0.3, three=0.3)
    piled = molecules("other|d", "NN" + OTHER[:6000], 3000, seed=1)
    bam = write_alignments(tmp_path / "r.bam", {"one|a": ONE, "other|d": f"NN{OTHER}NN"}, whole + piled)
    catalogue_genomes(out := tmp_path / "out", genomes=genomes, bams=f"tooth={bam}")
    found = table(out / "abundance.tsv")
    assert found.select("sample", "present", "relative_abundance", "damage_class").rows() == [
        *[("tooth", None, None, None)] * 2,
        ("tooth", True, 1, "ancient"),
        ("tooth", False, 0, "undetermined"),
    ]
    assert found["breadth"][2] == pytest.approx(found["expected_breadth"][2], abs=0.02)
    assert table(out / "matrices/depth.tsv")["tooth"].equals(found["depth"], check_names=False)
    assert table(out / "genomes.tsv")["damage_class"][2] == "ancient"
    subprocess.run([program("samtools"), "sort", "-o", tmp_path / "sorted.bam", bam], check=True)
    theirs = pl.read_csv(
        subprocess.check_output(["samtools", "coverage", tmp_path / "sorted.bam"]), separator="\t"
    )
    np.testing.assert_allclose(
        found.select("depth", 100 * pl.col("breadth"))[2:], theirs["meandepth", "coverage"], rtol=1e-4
    )
    with pytest.raises(AmberError, match="not aligned to any of these genomes"):
        catalogue_genomes(out, genomes=genomes, bams=write_alignments(tmp_path / "x.bam", {"a": "ACGT"}, []))


@given(st.floats(0.05, 50), st.floats(0.02, 1))
def test_reach_inverts_the_expected_breadth(depth, reach):
    depth = np.array([depth])
    assert reach_of(depth, expected_breadth(depth, reach))[0] == pytest.approx(reach, abs=1e-4)


RULE = "-" * 60
CHECKM = {
    "CheckM": "Bin Id\tMarker lineage\tCompleteness\tContamination\none\tk__Bacteria (UID203)\t91.5\t6.25\n",
    "CheckM2": (
        "Name\tCompleteness\tContamination\tCompleteness_Model_Used\tGenome_Size\none\t91.5\t6.25\tx\t60000\n"
    ),
    "CheckM ": (
        f"{RULE}\n  Bin Id   Marker lineage   Completeness   Contamination  \n{RULE}\n"
        f"  one   root (UID1)   91.50   6.25  \n{RULE}\n"
    ),
    "CheckM  ": (
        "bin;Bin Id_checkm;Completeness_checkm;Contamination_checkm\none.fa;one;91,5;6,25\ncousin.fa;;;\n"
    ),
}


@pytest.mark.parametrize(("source", "text"), CHECKM.items())
def test_imported_quality_decides_the_tier(genomes, tmp_path, source, text):
    (tmp_path / "checkm").write_text(text)
    (tmp_path / "gunc").write_text(
        "genome\ttaxonomic_level\tclade_separation_score\tcontamination_portion\tpass.GUNC\n"
        "007\tgenus\t0.6\t0.2\tFalse\n007\tkingdom\t0.0\t0.0\tTrue\none\tkingdom\tnan\t0.0\tnan\n"
    )
    (tmp_path / "gtdb").write_text("user_genome\tclassification\tnote\nother.fa\td__Bacteria;p__X\tN/A\n")
    tables = {"checkm": tmp_path / "checkm", "gunc": tmp_path / "gunc", "gtdbtk": tmp_path / "gtdb"}
    found = catalogue_genomes(tmp_path / "out", genomes=genomes, **tables)
    columns = "completeness", "contamination", "completeness_low", "tier", "mimag", "quality_source"
    assert found.select(columns).row(2) == (91.5, 6.25, None, "medium", "medium", source.strip())
    assert (found["gunc_pass"].to_list(), found["taxonomy"][3]) == (
        [False, None, None, None],
        "d__Bacteria;p__X",
    )


@pytest.mark.parametrize("change", [("one", "bin_7"), ("60000", "90000")])
def test_a_table_of_other_genomes_is_refused(genomes, tmp_path, change):
    (tmp_path / "checkm").write_text(CHECKM["CheckM2"].replace(*change))
    with pytest.raises(AmberError, match="a table of other genomes"):
        catalogue_genomes(tmp_path / "out", genomes=genomes, checkm=tmp_path / "checkm")
    assert not (tmp_path / "out").exists()


def test_nf_core_mags_tables():
    folder = shared("real/nf-core-mag")
    summary, merged = folder / "bin_summary.tsv", folder / "gunc_checkm_summary.tsv"
    assert read_quality_table(summary, "checkm").row(0)[2:] == (62.22, 3.66, "CheckM")
    assert read_quality_table(summary, "gtdbtk")["taxonomy"][0].endswith("sp009377395")
    assert read_quality_table(merged, "checkm").row(0)[1:4] == (596746, 34.97, 0.73)
    assert (0.21, 0.64, True) in read_quality_table(merged, "gunc").drop("name", "size").rows()


def test_mimag():
    names = "completeness", "contamination", "rrna_5s", "rrna_16s", "rrna_23s", "trna_types"
    cases = {
        (95, 1, 1, 1, 1, 18): "high",
        (90, 1, 1, 1, 1, 20): "medium",
        (95, 5, 1, 1, 1, 20): "medium",
        (95, 1, 1, 0.4, 1, 20): "medium",
        (95, 1, 1, 1, 1, 17): "medium",
        (49, 9, 0, 0, 0, 0): "low",
        (95, 10, 1, 1, 1, 20): "none",
        (None, None, 1, 1, 1, 20): None,
    }
    found = pl.DataFrame(list(cases), dict.fromkeys(names, pl.Float64), orient="row").select(mimag())
    assert found.to_series().to_list() == list(cases.values())


def in_pieces(genome, size):
    text = genome.text.tobytes()
    return Contigs.from_records((str(at), text[at : at + size]) for at in range(0, len(text), size))


@pytest.mark.slow
def test_ani_is_fastanis_whole_and_in_short_contigs():
    first, second = (
        Contigs.from_fasta(shared(f"real/strains/Helicobacter_pylori_{name}.fa.xz"))
        for name in ("ELS37", "G27")
    )
    for pair in ((first, second), (in_pieces(first, 3000), in_pieces(second, 2900))):
        (index := AniIndex()).add({0: pair[0]})
        # fastANI 1.33 on the whole genomes.
        assert index.matches({1: pair[1]}, 1)["ani"][0] == pytest.approx(95.41, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "is_archaeon"),
    [("Mycoplasmoides_genitalium_G37", False), ("Methanothermus_fervidus_DSM_2088", True)],
)
def test_rna_genes_of_whole_and_of_shattered_genomes(name, is_archaeon):
    genome = Contigs.from_fasta(shared(f"genomes/{name}.fna.xz"))
    half = in_pieces(genome, 1500).take(np.arange(0, len(genome.text) // 1500, 2))
    found, shattered = find_rna([(genome, is_archaeon), (half, is_archaeon)], 1)
    assert all(getattr(found, gene) >= least for gene, least in PRESENT.items())
    assert found.trna_types >= 18
    assert 0.25 <= shattered.rrna_23s < 0.8


@pytest.mark.slow
def test_the_few_stretches_that_aragorn_sees_hold_every_sure_trna():
    text = Contigs.from_fasta(min(shared("real/strains").glob("*.xz"))).sequence(0).upper()
    genes = RNAFinder(11, tmrna=False, linear=True).find_rna(text)
    sure = [text[gene.begin - 1 : gene.end] for gene in genes if gene.strand > 0 and gene.energy > 107]
    seen = b"N".join(likely_stretches(text))
    assert (len(sure) > 10, len(seen) < 0.02 * len(text)) == (True, True)
    assert all(gene in seen for gene in sure)
    # Even one that fills its contig.
    assert count_trna_types(likely_stretches(sure[0])) == 1


@pytest.mark.slow
def test_rna_genes_do_not_depend_on_the_threads():
    genomes = [(Contigs.from_fasta(path), False) for path in sorted(shared("real/strains").glob("*.xz"))[:6]]
    assert find_rna(genomes, 3) == find_rna(genomes, 1)


def test_runs_keep_their_figures_and_get_their_corrections(community, run, tmp_path):
    amber("correct", *inputs_of(community), "--bins", run, "--output", tmp_path / "fixed")
    given = "--run", run, "--genomes", run / "bins", "--corrected", tmp_path / "fixed"
    amber("catalogue", *given, "--output", out := tmp_path / "out")
    found, own = table(out / "genomes.tsv"), table(run / "bin_stats.tsv")
    assert (len(found), found["representative"].sum(), found["corrected_bases"].null_count()) == (12, 6, 0)
    assert found["completeness"][:6].equals(own["completeness"])
    depths = table(out / "matrices/depth.tsv")
    np.testing.assert_allclose(
        (depths["lib1.bam"] + depths["lib2.bam"])[:6], own["mean_coverage"], atol=0.001
    )
    assert depths["lib1.bam"][6:].null_count() == 6
    assert table(out / "species.tsv")["lib1.bam"].sum() == pytest.approx(1, abs=1e-4)
    manifest = dict(
        line.split("\t") for line in (out / "genomes/run_bin_1.manifest").read_text().splitlines()
    )
    assert float(manifest["COVERAGE"]) == pytest.approx(own["mean_coverage"][0], abs=0.01)
    assert (
        gzip.decompress((out / "genomes" / manifest["FASTA"]).read_bytes()).count(b">") == own["contigs"][0]
    )
