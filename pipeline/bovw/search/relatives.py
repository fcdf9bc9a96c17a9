"""Finding related pictures: edited copies of one picture, and near-identical views of one thing.

Each picture is compared with a fixed number of others, and with none that it is already linked to. So the
time is linear in the number of pictures, even if they are all frames of one clip.
"""

import numpy as np

from bovw.data.components import Clusters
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
    everyone = np.arange(len(sketches.starts) - 1)
    clusters, rows = Clusters(len(everyone)), everyone
    for row in range(1, known):
        clusters.join(0, row)
    links, tried = [np.empty((0, 2), np.int64)], np.empty(0, np.int64)
    for orders, count in _PASSES:
        before = clusters.ids(everyone)
        for others in likely_relatives(sketches, rows, before, orders, count, workers).T:
            families = clusters.ids(everyone)
            apart = (others >= 0) & (families[rows] != families[others])
            pairs = np.sort([rows[apart], others[apart]], axis=0)
            fresh = np.setdiff1d(pairs[0] * len(everyone) + pairs[1], tried)
            tried = np.concatenate([tried, fresh])
            links.append(_related(sketches, np.column_stack(np.divmod(fresh, len(everyone))), workers))
            for first, second in links[-1].tolist():
                clusters.join(first, second)
        families = clusters.ids(everyone)
        rows = np.flatnonzero(np.isin(families, families[families != before]))
        if not len(rows):
            break
    return np.concatenate(links)


def _related(sketches: Sketches, pairs: np.ndarray, workers: int) -> np.ndarray:
    found = over_blocks(
        lambda some: agreements(*sketches, pairs[some]), len(pairs), _PAIRS_PER_BLOCK, workers
    )
    return pairs[np.concatenate([np.empty(0), *found]) > 0]
