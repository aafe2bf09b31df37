"""The features stage."""

import numpy as np

from amber.damage.pools import pooled
from amber.features.composition import chaos_game
from amber.features.damage import damage_features
from amber.features.inputs import encoder_inputs
from amber.features.table import Features
from amber.reads.libraries import Libraries, aligned
from amber.sequence.contigs import Contigs
from amber.settings import Settings


def extract_features(
    contigs: Contigs, libraries: Libraries, settings: Settings, threads: int = 1
) -> Features:
    """Describe the anchors, which are the contigs that are long enough to embed.

    Args:
        contigs: Those that may be binned.
        libraries: Their reads or depths.

    Returns:
        The encoder's inputs, of shape (anchors, inputs), its training views, of shape
        (examples, 6, inputs), and each anchor's damage and chaos-game values.
    """
    anchors = np.flatnonzero(contigs.lengths >= settings.anchor_length)
    libraries = pooled(libraries, settings, threads)
    inputs = encoder_inputs(contigs, libraries, anchors, settings, threads)
    damage = damage_features(aligned(libraries), anchors, settings, threads)
    chaos = chaos_game(contigs.take(anchors), threads).astype(np.float32)
    return Features(contigs.digest, anchors, *inputs, *damage, chaos)
