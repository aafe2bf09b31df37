"""The features stage."""

import numpy as np

from amber.contigs import Contigs
from amber.features.composition import chaos_game
from amber.features.damage import damage_features
from amber.features.inputs import encoder_inputs
from amber.features.table import Features
from amber.reads.depths import Libraries, aligned
from amber.settings import Settings


def extract_features(
    contigs: Contigs, libraries: Libraries, settings: Settings, threads: int = 1
) -> Features:
    anchors = np.flatnonzero(contigs.lengths >= settings.anchor_length)
    inputs = encoder_inputs(contigs, libraries, anchors, settings, threads)
    damage = damage_features(aligned(libraries), anchors, settings, threads)
    chaos = chaos_game(contigs.take(anchors), threads).astype(np.float32)
    return Features(contigs.digest, anchors, *inputs, *damage, chaos)
