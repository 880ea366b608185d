"""Which notes a coder should see first."""

import numpy as np
from scipy.special import entr


def doubt(probabilities: np.ndarray) -> float:
    """The entropy of a note's decisions, summed. A model has most to learn where it is high."""
    offered = probabilities.clip(0, 1).astype(float)
    return float((entr(offered) + entr(1 - offered)).sum())
