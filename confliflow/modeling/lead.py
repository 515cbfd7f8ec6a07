"""News opens with what happened and ends in background, so its lead may count for more."""

import numpy as np

LEAD_LENGTH = 100
STRENGTHS = (0.0, 0.5, 1.0)


def emphasis(before: np.ndarray, lead: float) -> np.ndarray:
    """The weight of what has so many words or tokens before it. It never reaches zero."""
    return np.power(1 + before / LEAD_LENGTH, -lead)
