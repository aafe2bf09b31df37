"""How many of its domain's markers a complete genome has.

Patescibacteria, DPANN archaea and mycoplasmas are small. They lack many markers, but few ribosomal proteins.
"""

from typing import NamedTuple

# Ribosomal proteins, less L1, L9, L29, L30 and L35, which some of those lack, and with SecY.
_CORE = """
    PF00164 PF00177 PF00181 PF00189 PF00203 PF00237 PF00238 PF00252 PF00276 PF00281 PF00297 PF00298 PF00312
    PF00318 PF00333 PF00338 PF00347 PF00366 PF00380 PF00410 PF00411 PF00416 PF00453 PF00466 PF00572 PF00573
    PF00673 PF00827 PF00828 PF00829 PF00861 PF00886 PF00935 PF01015 PF01016 PF01090 PF01092 PF01157 PF01196
    PF01198 PF01201 PF01245 PF01250 PF01280 PF01282 PF01649 PF01655 PF03719 PF03946 PF03947 PF08069 TIGR00855
    TIGR00967 TIGR01018 TIGR01046 TIGR01079 TIGR01080
"""
CORE = frozenset(_CORE.split())
# Archaeal markers that 98% of bacteria have too, away from the ribosomal operons: three tRNA synthetases,
# RNase HII, FtsY and triosephosphate isomerase. Reduced genomes keep them as they do the core.
WIDESPREAD = "PF00749", "PF00750", "TIGR00442", "PF01351", "TIGR00064", "TIGR00419"


class Lineage(NamedTuple):
    frequency: float  # among genomes
    core: float  # the share of the core markers that it has
    others: float
    size: float  # typical, in bases
    size_spread: float  # of its logarithm
    is_reduced: bool


LINEAGES = (
    Lineage(0.72, 0.999, 0.997, 2.9e6, 0.5, False),
    Lineage(0.18, 0.995, 0.97, 2.5e6, 0.5, False),
    Lineage(0.03, 0.98, 0.9, 0.9e6, 0.3, True),
    Lineage(0.04, 0.96, 0.75, 0.85e6, 0.27, True),
    Lineage(0.03, 0.95, 0.58, 0.8e6, 0.27, True),
)
