"""Finding related pictures (near-duplicates): edits of one picture, and near-identical views of one thing.

Each picture is compared with a fixed number of others, and with none that it is already linked to. So the
time is linear in the number of pictures, even if they are all frames of one clip.
"""

import numpy as np

from bovw.data.components import joined, links_within
from bovw.search.neighbours import likely_relatives
from bovw.search.sketch import Sketches
from bovw.search.verification import agreements
from bovw.threads import over_blocks

# For each pass: the sortings of the codes, and how many candidates a picture tries. A picture's closest
# relatives take all its votes, so the later passes look for links between the families that have just grown.
_PASSES = ((range(16), 4), (range(16, 20), 2), (range(20, 24), 2), (range(24, 28), 2))
_PAIRS_PER_BLOCK = 256


def find_relatives(sketches: Sketches, workers: int = 1, known: int = 0) -> np.ndarray:
    """Link related pictures.

    Parameters
    ----------
    sketches
        One for each picture.
    workers
        The number of threads, on which the result does not depend.
    known
        So many pictures at the start count as one family already, and are not compared with each other.

    Returns
    -------
    (m, 2) array
        Pairs of rows that passed the geometric check: enough of them to connect each family.
    """
    count = len(sketches.starts) - 1
    rows = np.arange(count)
    families = np.where(rows < known, 0, rows)
    links, tried = [], np.empty(0, np.int64)
    for orders, candidates in _PASSES:
        before = families
        for others in likely_relatives(sketches, rows, before, orders, candidates, workers).T:
            apart = (others >= 0) & (families[rows] != families[others])
            pairs = np.sort([rows[apart], others[apart]], axis=0)
            fresh = np.setdiff1d(pairs[0] * count + pairs[1], tried)
            tried = np.concatenate([tried, fresh])
            links.append(_related(sketches, np.column_stack(np.divmod(fresh, count)), workers))
            families = joined(count, links_within(families), links[-1])
        rows = np.flatnonzero(np.isin(families, families[families != before]))
        if not len(rows):
            break
    return np.concatenate(links)


def _related(sketches: Sketches, pairs: np.ndarray, workers: int) -> np.ndarray:
    found = over_blocks(
        lambda some: agreements(*sketches, pairs[some]), len(pairs), _PAIRS_PER_BLOCK, workers
    )
    return pairs[np.concatenate([np.empty(0), *found]) > 0]
