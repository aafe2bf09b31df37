import numpy as np
import polars as pl
import pytest
from conftest import amber, inputs_of, shared
from helpers import molecules, random_dna, reverse_complement, table, write_alignments, write_fasta
from hypothesis import given
from hypothesis import strategies as st

from amber.damage.curve import Substitutions, fit_curve, is_single_stranded
from amber.damage.groups import GroupDamage, Preparations
from amber.damage.mixtures import linkage_terms
from amber.damage.tables import DAMAGE_FILES
from amber.damage.workflow import assess_damage
from amber.reads import layout
from amber.settings import Settings

SEQUENCE = random_dna(3000)
POSITIONS = np.arange(layout.POSITIONS)


@given(st.floats(0.02, 0.6), st.floats(0.1, 2), st.floats(0, 0.01))
def test_an_exact_curve_is_recovered(amplitude, decay, floor):
    sites = np.full((1, layout.POSITIONS), 1e5)
    curve = fit_curve(
        Substitutions(sites * (floor + amplitude * np.exp(-decay * POSITIONS)), sites), np.array(floor)
    )
    assert (curve.amplitude[0], curve.decay[0]) == pytest.approx((amplitude, decay), rel=0.025)


def test_intervals_hold_the_truth_about_95_times_in_100():
    sites = np.full((2000, 1, layout.POSITIONS), 1500)
    changed = np.random.default_rng(0).binomial(sites, 0.2 * np.exp(-0.4 * POSITIONS))
    curve = fit_curve(Substitutions(changed, sites), np.zeros(2000))
    assert 0.92 < ((curve.amplitude_low < 0.2) & (curve.amplitude_high > 0.2)).mean() < 0.995
    assert ((curve.decay_low < 0.4) & (curve.decay_high > 0.4)).mean() > 0.92


def library_row(folder, lines, **settings):
    bam = write_alignments(folder / "r.bam", {"c": SEQUENCE}, lines)
    assess_damage(
        write_fasta(folder / "c.fa", {"c": SEQUENCE}), [bam], folder / "out", settings=Settings(**settings)
    )
    return table(folder / "out/damage_per_library.tsv").row(0, named=True)


@pytest.mark.parametrize(
    ("reads", "kind", "verdict"),
    [
        ({"five": 0.3, "three": 0.3}, "ds", "ancient"),
        ({"five": 0.3, "three": 0.2, "single_stranded": True}, "ss", "ancient"),
        ({"five": 0.1, "three": 0.1, "decay": 3}, "ds-half-udg", "ancient"),
        ({"three": 0.25}, "ds", "ancient"),
        ({}, "undamaged", "undetermined"),
        ({"length": 170}, "undamaged", "modern"),
    ],
    ids=["double", "single", "half-UDG", "proofreading", "full UDG", "modern"],
)
def test_kinds_of_library(tmp_path, reads, kind, verdict):
    row = library_row(tmp_path, molecules("c", SEQUENCE, 15_000, **reads))
    assert (row["kind"], row["damage_class"]) == (kind, verdict)
    assert (row["amplitude_5p"], row["amplitude_3p"]) == pytest.approx(
        (reads.get("five", 0), reads.get("three", 0)), abs=0.02
    )
    assert (
        row["p_ancient"]
        == {"ancient": pytest.approx(1, abs=0.05), "modern": 0, "undetermined": None}[verdict]
    )


def test_a_library_known_to_be_udg_treated_is_never_modern(tmp_path):
    lines = molecules("c", SEQUENCE, 6000, length=150)
    assert library_row(tmp_path, lines)["damage_class"] == "modern"
    row = library_row(tmp_path, lines, udg="full")
    assert (row["kind"], row["damage_class"], "UDG" in row["reason"]) == ("undamaged", "undetermined", True)
    assert library_row(tmp_path, lines, udg="full", library_type="ds")["kind"] == "ds-full-udg"


def test_each_library_may_have_its_own_preparation(community, tmp_path):
    amber(
        "damage", *inputs_of(community), "--output", tmp_path, "--library-type", "ds,ss", "--udg", "half,auto"
    )
    assert table(tmp_path / "damage_per_library.tsv")["kind"].to_list() == ["ds-half-udg", "ss"]
    done = amber(
        "damage", *inputs_of(community), "--output", tmp_path, "--udg", "half,full,none", check=False
    )
    assert done.stderr == "amber: --udg has 3 values for 2 libraries\n"


def test_library_type_overrules(tmp_path):
    lines = molecules("c", SEQUENCE, 3000, five=0.3, three=0.3, single_stranded=True)
    row = library_row(tmp_path, lines, library_type="ds")
    assert (row["kind"], row["amplitude_3p"]) == ("ds", 0)


@pytest.mark.parametrize(
    ("length", "strain", "verdict", "share"),
    [(160, False, "mixed", 0.5), (60, True, "mixed", 0.5), (60, False, "ancient", 1)],
)
def test_a_mixture_needs_long_undamaged_fragments_or_another_strain(tmp_path, length, strain, verdict, share):
    other = "".join(
        reverse_complement(base) if strain and at % 150 == 9 else base for at, base in enumerate(SEQUENCE)
    )
    lines = molecules("c", SEQUENCE, 30_000, five=0.3, three=0.3) + molecules(
        "c", other, 30_000, length, seed=1
    )
    row = library_row(tmp_path, lines)
    assert (row["damage_class"], row["p_ancient"]) == (verdict, pytest.approx(share, abs=0.05))


def test_few_reads_prove_nothing(tmp_path):
    row = library_row(tmp_path, molecules("c", SEQUENCE, 40, 170))
    assert (row["damage_class"], row["reason"]) == ("undetermined", "too few reads, or too little damage")


@pytest.mark.parametrize(("treatment", "verdict"), [("masked", "undetermined"), ("soft-clipped", "ancient")])
def test_treated_ends(tmp_path, treatment, verdict):
    lines = []
    for line in molecules("c", SEQUENCE, 8000, five=0.3, three=0.3):
        fields = line.split("\t")
        if treatment == "masked":
            fields[9] = "NNN" + fields[9][3:-3] + "NNN"
        else:
            fields[3], fields[5] = str(int(fields[3]) + 3), f"3S{len(fields[9]) - 6}M3S"
        lines.append("\t".join(fields))
    row = library_row(tmp_path, lines)
    assert row["damage_class"] == verdict
    assert (
        "masked" in row["reason"]
        if treatment == "masked"
        else row["amplitude_5p"] == pytest.approx(0.3, abs=0.02)
    )


def test_contigs_of_one_strain_are_marked(tmp_path):
    sequences = {str(n): random_dna(2500, n) for n in range(12)}
    lines = []
    for n, text in enumerate(sequences.values()):
        lines += molecules(str(n), text, 1500 * (n not in (0, 11)), 50, 0.3, 0.3, seed=n)
        lines += molecules(str(n), text, 500 * (n not in (1, 11)), 160, seed=100 + n)
    (tmp_path / "bins.csv").write_text("".join(f"{name},007\n" for name in sequences))
    inputs = (
        write_fasta(tmp_path / "c.fa", sequences),
        [write_alignments(tmp_path / "r.bam", sequences, lines)],
    )
    assert assess_damage(*inputs, tmp_path / "out", tmp_path / "bins.csv").select(
        "bin", "damage_class"
    ).rows() == [("007", "mixed")]
    contigs = table(tmp_path / "out/damage_per_contig.tsv")
    assert contigs["damage_class"].to_list() == ["modern", "ancient", *["mixed"] * 9, "undetermined"]
    assert contigs["p_ancient"].to_list() == [
        *(pytest.approx(p, abs=0.05) for p in (0, 1, *[0.75] * 9)),
        None,
    ]


def test_the_command_writes_what_amber_bin_does(community, run, tmp_path):
    done = amber("damage", *inputs_of(community), "--bins", run, "--output", tmp_path)
    assert "4 ancient, 1 mixed, 1 modern" in done.stdout
    for name in DAMAGE_FILES:
        assert (tmp_path / name).read_text() == (run / name).read_text(), name
    curves = table(tmp_path / "damage_curves.tsv").filter(end="5p", position=1)
    each = table(tmp_path / "damage_per_bin_library.tsv").join(curves, ["bin", "library"])
    assert len(each) == 12
    assert (each["ct_1p"] == each["c_to_t"]).all()


def real_verdict(name, molecules):
    """The verdict on a DamageProfiler table's rates, at a given number of molecules."""
    substitution_counts = np.zeros((2, layout.POSITIONS, layout.SUBSTITUTION_COLUMNS))
    for end, prefix in enumerate(("5p", "3p")):
        path = shared(f"real/smiley-plots/{name}/{prefix}_freq_misincorporations.txt")
        rates = pl.read_csv(path, separator="\t", comment_prefix="#").sort("Pos").head(layout.POSITIONS)
        others = rates.select(r"^[ACGT]>[ACGT]$").drop("C>T", "G>A", "T>C").sum_horizontal()
        substitution_counts[end, :, layout.SITES] = 1
        alike = rates["A>T"] + rates["G>T"], rates["C>A"] + rates["T>A"]
        substitution_counts[end, :, layout.C_T :] = np.column_stack(
            [rates["C>T"], rates["G>A"], rates["T>C"], others, *alike]
        )
    return verdict_on(substitution_counts, molecules)


def verdict_on(rates, molecules, length=60):
    substitution_counts = rates * molecules / 4
    classes = np.zeros((1, 1, layout.UNSIZED + 1, layout.CLASS_COUNTS))
    classes[..., layout.LENGTH_CLASS[length], [layout.HALF_FRAGMENTS, layout.ENDS]] = 2 * molecules
    totals = np.zeros((1, 1, layout.TOTALS))
    totals[..., : layout.RECORDS] = 2 * molecules * np.array([length / 2, length, length**2])
    single_stranded = is_single_stranded(substitution_counts)
    preparations = Preparations(np.array([single_stranded]), *np.zeros((3, 1), bool))
    damage = GroupDamage(
        substitution_counts[None, None], classes, totals, linkage_terms(totals[0])[None], preparations
    )
    return damage.verdict[0][0], single_stranded


@pytest.mark.parametrize(
    ("name", "molecules", "verdict"),
    [
        ("double-stranded", 100_000, "ancient"),
        ("single-stranded", 100_000, "ancient"),
        ("partial-udg-double-stranded", 100_000, "ancient"),
        ("partial-udg-single-stranded", 100_000, "ancient"),
        ("proofreading-polymerase", 100_000, "ancient"),
        ("barcode-ligation-bias", 100_000, "ancient"),
        ("insufficient-reads", 30, "undetermined"),
        ("internal-barcodes", 250, "undetermined"),
        ("leftover-adapter", 30_000, "undetermined"),
    ],
)
def test_real_curves(name, molecules, verdict):
    assert real_verdict(name, molecules) == (verdict, "single" in name)


def test_a_real_curve_that_lost_its_soft_clipped_ends_is_not_modern():
    row = pl.read_csv(shared("real/smiley-plots/softclipping/pydamage_results.txt")).row(0, named=True)
    rates = np.zeros((2, layout.POSITIONS, layout.SUBSTITUTION_COLUMNS))
    rates[..., layout.SITES] = 1
    rates[layout.FIVE_PRIME, :, layout.C_T] = [row[f"CtoT-{position}"] for position in POSITIONS]
    assert verdict_on(rates, row["nb_reads_aligned"]) == ("ancient", False)
