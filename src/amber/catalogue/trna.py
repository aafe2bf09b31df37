"""tRNA genes, by ARAGORN. It imports little, since worker processes load it."""

from pyaragorn import RNAFinder

AMINO_ACID_CODES = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val"


def count_trna_types(sequence: bytes) -> int:
    """Of the usual 20. ARAGORN has global state: in two threads at once, it errs or crashes."""
    genes = RNAFinder(11, tmrna=False, linear=True).find_rna(sequence)
    return len({gene.amino_acid for gene in genes} & set(AMINO_ACID_CODES.split()))
