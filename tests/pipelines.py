"""Running Nextflow, and a small study to run it on."""

import gzip
import os
import shutil
import subprocess

import pysam
from conftest import ROOT, warm_path

from amber.simulate.community import simulate_community

OFFLINE = {
    "NXF_OFFLINE": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "NXF_ANSI_LOG": "false",
}


def start_nextflow(folder, *arguments, strict=False, env=None, warm=False):
    """With `warm`, tasks start at once: see warm.py."""
    program = ROOT / f".tools/nextflow-{'25.04' if strict else '24.10'}/nextflow"
    assert program.exists(), "`make test` installs Nextflow"
    own = {"NXF_HOME": str(folder / "home"), "NXF_SYNTAX_PARSER": "v2" if strict else "v1"}
    if warm:
        # 25.04's strict parser knows only the profiles of the last file.
        profiles = "\nprofiles { test { params.simulate = true } }"
        (folder / "warm.config").write_text(
            f"process.beforeScript = 'export PATH=\"{warm_path()}\"'{profiles}"
        )
        arguments += "-c", "warm.config"
    return subprocess.Popen(
        [program, *map(str, arguments)],
        cwd=folder,
        env=os.environ | OFFLINE | own | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def nextflow(folder, *arguments, fails=False, **options):
    """Returns what it printed."""
    with start_nextflow(folder, *arguments, **options) as process:
        printed = process.stdout.read()
    assert process.returncode == fails, printed
    return printed


def write_study(folder):
    """Two assemblies: one from BAM files, and one from FASTQ with a blank of paired reads."""
    simulate_community(folder / "cave", genomes=2, libraries=2, depth=8, seed=4)
    simulate_community(folder / "tooth", genomes=2, depth=6, seed=5)
    (folder / "tooth/contigs.fa.gz").write_bytes(gzip.compress((folder / "tooth/contigs.fa").read_bytes()))
    reads = [read.get_forward_sequence() for read in pysam.AlignmentFile(str(folder / "tooth/lib1.bam"))]

    def write_fastq(name, sequences):
        text = "".join(f"@r{n}\n{read}\n+\n{'F' * len(read)}\n" for n, read in enumerate(sequences))
        (folder / name).write_bytes(gzip.compress(text.encode(), 1))

    write_fastq("tooth's reads.fq.gz", reads + reads[:2000])
    blank = [read for read in reads[::20] if len(read) > 50]
    write_fastq("blank_1.fq.gz", (read[:40] for read in blank))
    write_fastq(
        "blank_2.fq.gz", (read[-40:][::-1].translate(str.maketrans("ACGT", "TGCA")) for read in blank)
    )
    shutil.copy(folder / "cave/contigs.fa", folder / "my contigs; $(touch x).fa")
    (folder / "samples.csv").write_text(
        "assembly,contigs,sample,bam,fastq_1,fastq_2,library_type,udg,control\n"
        "<b>cave $(touch x),my contigs; $(touch x).fa,007,cave/lib1.bam,,,,,\n"
        "<b>cave $(touch x),my contigs; $(touch x).fa,1e5,cave/lib2.bam,,,ds,half,\n"
        "tooth,tooth/contigs.fa.gz,-é `touch x`,,tooth's reads.fq.gz,,,,\n"
        "tooth,tooth/contigs.fa.gz,blank,,blank_1.fq.gz,blank_2.fq.gz,,,true\n"
    )
    return folder / "samples.csv"


def bins_of(outdir):
    return {path.name: path.read_bytes() for path in outdir.glob("study/bins/*")}
