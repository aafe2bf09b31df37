import numpy as np
import pysam
import pytest
from helpers import molecules, random_dna, write_alignments, write_fasta

from amber import correct_genomes
from amber.formats.alignment_header import Header
from amber.sequence.contigs import Contigs

TRUE = random_dna(30_000, 5)
# As an assembler leaves it that took damaged bases for the consensus.
ASSEMBLED = "".join(
    {"C": "T", "G": "A"}.get(base, base) if at % 150 == 75 else base for at, base in enumerate(TRUE)
)


def errors(text):
    return sum(one != other for one, other in zip(text, TRUE, strict=True))


@pytest.mark.parametrize(
    ("depth", "damage", "most"), [(15, 0.3, 0.05), (4, 0.3, 0.5), (1, 0.3, 1), (15, 0, 1)]
)
def test_a_genome_is_never_worse_than_its_assembly(tmp_path, depth, damage, most):
    lines = molecules("c", TRUE, 500 * depth, five=damage, three=damage)
    contigs, bam = (
        write_fasta(tmp_path / "c.fa", {"c": ASSEMBLED}),
        write_alignments(tmp_path / "r.bam", {"c": TRUE}, lines),
    )
    (tmp_path / "bins").write_text("c\tmy bin/1\n")
    (changes,) = correct_genomes(contigs, bam, tmp_path / "bins", tmp_path / "out")["corrected_bases"]
    stem = tmp_path / "out/genomes/my%20bin%2F1"
    corrected = Contigs.from_fasta(f"{stem}.fa.gz").sequence(0).decode()
    assert ("N" in corrected, errors(corrected) <= most * errors(ASSEMBLED)) == (False, True)
    applied, records = np.array(list(ASSEMBLED)), list(pysam.VariantFile(f"{stem}.vcf"))
    for record in records:
        assert applied[record.start] == record.ref
        applied[record.start] = record.alts[0]
    assert ("".join(applied), len(records)) == (corrected, changes)
    assert "ASSEMBLYNAME\tmy bin1_" in stem.with_suffix(".manifest").read_text()


def test_a_program_line_follows_the_last_and_has_a_name_of_its_own():
    header = (
        Header("BAM", "@HD\tVN:1.6\n@PG\tID:bwa\n", [], [], [])
        .with_program("amber", "1")
        .with_program("amber", "1")
    )
    assert [(each["ID"], each.get("PP")) for each in header.tags("PG")] == [
        ("bwa", None),
        ("amber", "bwa"),
        ("amber.1", "amber"),
    ]
