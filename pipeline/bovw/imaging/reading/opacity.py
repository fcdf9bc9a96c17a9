"""Whether a band that is tagged as alpha is opacity, or holds a picture."""

import numpy as np

# Evenly spread rows and columns by which a band is judged.
_LINES = 24
_NEARLY_OPAQUE = 0.97
# A ramp or a vignette turns between rising and falling once or twice on its way across; a picture often.
_LEAST_TURNS = 3


def lines_of(band: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a few rows and a few columns, which cost little to look at in any picture."""
    row_step, column_step = (max(1, side // _LINES) for side in band.shape[:2])
    return band[::row_step], band[:: max(1, row_step // 8), ::column_step].swapaxes(0, 1)


def is_opacity(band: np.ndarray, white: float, scientific: bool) -> bool:
    """Opacity is mostly clear or opaque, or it is smooth. A textured band between the two is a picture.

    In `scientific` data, a band that is clear but for partly opaque specks is a stain on a black ground.
    """
    rows, columns = (lines.astype(np.float32) for lines in lines_of(band))
    opaque, clear = np.mean(rows >= _NEARLY_OPAQUE * white), np.mean(rows == 0)
    between = 1 - opaque - clear
    if between <= 0.5 and not (scientific and between > opaque):
        return True
    return _turns(rows) + _turns(columns) < 2 * _LEAST_TURNS


def _turns(lines: np.ndarray) -> float:
    """How often a line changes between rising and falling, on average."""
    rising, falling = lines[:, 1:] > lines[:, :-1], lines[:, 1:] < lines[:, :-1]
    moving = rising | falling
    directions, line = rising[moving], np.nonzero(moving)[0]
    return np.count_nonzero((directions[1:] != directions[:-1]) & (line[1:] == line[:-1])) / len(lines)
