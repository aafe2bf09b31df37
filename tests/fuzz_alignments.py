"""Feeds corrupt BAM records to every kernel that reads them: `fuzz_alignments.py FOLDER ROUNDS`.

A script, since Numba must be told to check bounds before it compiles.
Prints how many files were read and refused.
"""

import gzip
import os
import random
import struct
import sys
from pathlib import Path

FOLDER, ROUNDS = Path(sys.argv[1]), int(sys.argv[2])
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(FOLDER / "cache"), "NUMBA_OPT": "0"}
EXTREMES = [struct.pack("<i", value) for value in (-1, 0, 1, 2**31 - 1, -(2**31), 2**31 - 16, -12, 599, 600)]


def main():
    from helpers import molecules, random_dna, sam, write_alignments, write_fasta

    from amber.deconvolve.workflow import deconvolve
    from amber.errors import AmberError
    from amber.formats import bgzf
    from amber.qc.summary import ReadSummary

    sequences = {"one": random_dna(600), "two": random_dna(300, 1)}
    bases = sequences["one"][20:60]
    shapes = "40M", "3H4S10M2I4M3D16M4S", "20=5N20X"
    lines = [sam("one", 20, bases, flag, cigar, 30, 50) for flag in (0, 99, 147) for cigar in shapes]
    contigs, path = write_fasta(FOLDER / "c.fa", sequences), FOLDER / "r.bam"
    sound = molecules("two", sequences["two"], 300, five=0.4, three=0.4)
    start = len(gzip.decompress(write_alignments(path, sequences, sound).read_bytes()))
    data = gzip.decompress(write_alignments(path, sequences, sound + lines).read_bytes())
    rng, refused = random.Random(0), 0
    for _ in range(ROUNDS):
        spoilt = bytearray(data)
        for _ in range(rng.choice([1, 3, 8])):
            at, junk = (
                rng.randrange(start if rng.random() < 0.97 else 0, len(data)),
                rng.choice([*EXTREMES, *[rng.randbytes(1)] * 9]),
            )
            spoilt[at : at + len(junk)] = junk
        path.write_bytes(bgzf.compress(bytes(spoilt)) + bgzf.EOF_BLOCK)
        try:
            deconvolve(contigs, [path], FOLDER / "out")
            ReadSummary.from_files([path])
        except AmberError:
            refused += 1
    print(ROUNDS - refused, refused)


main()
