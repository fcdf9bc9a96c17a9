"""Finding related pictures (near-duplicates): edits of one picture, and near-identical views of one thing.

Each picture is compared with a fixed number of others, and with none that it is already linked to. So the
time is linear in the number of pictures, even if they are all frames of one clip.

Pictures are worth comparing if their codes are each other's nearest neighbours. The codes are sorted by
several orders of their bits, and each is compared with the few that follow it (Charikar, 2002). That takes
the same time for any codes, however many of them are alike.
"""

import numpy as np

from bovw.data.components import joined, links_within
from bovw.jit import inlined, kernel
from bovw.search.codes import WORD_BITS, distances
from bovw.search.sketch import TURNS, Sketches, codes_of
from bovw.search.verification import agreements
from bovw.threads import in_threads, over_blocks

# For each pass: the sortings of the codes, and how many candidates a picture tries. A picture's closest
# relatives take all its votes, so the later passes look for links between the families that have just grown.
_PASSES = ((range(16), 4), (range(16, 20), 2), (range(20, 24), 2), (range(24, 28), 2))
_PAIRS_PER_BLOCK = 256

_WINDOW = 8
# So many codes are laid out in their order at a time, which stays in the CPU's cache.
_BLOCK = 1024
# Codes further apart than this, of 128 bits, are no match.
_FAR = 33
# A match votes with this, and with as much again as it is nearer than the next best.
_VOTE = 12
_WHOLE_VOTES = 4
# A match is one number: the distance above these bits, and the other code's row in them.
_ROW_BITS = 40
_NO_MATCH = _FAR << _ROW_BITS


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
        for others in _likely_relatives(sketches, rows, before, orders, candidates, workers).T:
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


def _likely_relatives(
    sketches: Sketches, rows: np.ndarray, families: np.ndarray, orders: range, count: int, workers: int
) -> np.ndarray:
    """Return for each of `rows` the `count` others that its codes vote for most, best first, or −1.

    Pictures with the same number in `families` do not vote for each other. `orders` numbers the sortings.
    """
    codes, starts = _gathered(*sketches, rows, families)
    owners = np.repeat(np.arange(len(rows), dtype=np.int32), np.diff(starts))

    def search(order: int) -> tuple[np.ndarray, np.ndarray]:
        keys = _sort_keys(codes, order, len(codes).bit_length())
        keys.sort()
        keys &= 2 ** len(codes).bit_length() - 1
        return keys, _nearest_in_window(codes, keys)

    best = np.full((len(codes), 2), _NO_MATCH)
    for ranked, matches in in_threads(search, orders, workers):
        _keep_two_best(ranked, matches, best)
    chosen = _most_voted(best, owners, starts, count)
    return np.where(chosen >= 0, rows[chosen], -1)


@kernel
def _gathered(
    words: np.ndarray, starts: np.ndarray, rows: np.ndarray, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All the codes of these sketches, each with its family, and where each sketch's codes start."""
    firsts = np.zeros(len(rows) + 1, np.int64)
    for i in range(len(rows)):
        firsts[i + 1] = firsts[i] + len(codes_of(words[starts[rows[i]] :]))
    codes = np.empty((firsts[-1], 3), np.int64)
    for i in range(len(rows)):
        own = codes_of(words[starts[rows[i]] :])
        for j in range(len(own)):
            codes[firsts[i] + j, 0], codes[firsts[i] + j, 1] = own[j, 0], own[j, 1]
            codes[firsts[i] + j, 2] = families[rows[i]]
    return codes, firsts


@kernel
def _sort_keys(codes: np.ndarray, order: int, row_bits: int) -> np.ndarray:
    """Alternate bits of both words, from a place that depends on `order`, above each code's row."""
    keys = np.empty(len(codes), np.int64)
    shift, alternate = 1 + order * 23 % (WORD_BITS - 1), 0x5555555555555555 << order % 2
    for row in range(len(codes)):
        even, odd = _rotated(codes[row, 0], shift), _rotated(codes[row, 1], shift)
        # Relative to one of its own bits, the second word is the same in a mirror.
        odd ^= -(odd & 1)
        keys[row] = (even & alternate | odd & ~alternate) >> row_bits << row_bits | row
    return keys


@inlined
def _rotated(word: int, shift: int) -> int:
    return word << shift | word >> (WORD_BITS - shift) & (1 << shift) - 1


@kernel
def _nearest_in_window(codes: np.ndarray, ranked: np.ndarray) -> np.ndarray:
    """Each code's best match in another family, in sorted order."""
    laid_out, matches = np.empty((_BLOCK + _WINDOW, 3), np.int64), np.full(len(ranked), _NO_MATCH)
    for start in range(0, len(ranked), _BLOCK):
        rows, best = ranked[start : start + len(laid_out)], matches[start:]
        for i in range(len(rows)):
            row = rows[i]
            laid_out[i, 0], laid_out[i, 1], laid_out[i, 2] = codes[row, 0], codes[row, 1], codes[row, 2]
        for i in range(min(_BLOCK, len(rows))):
            own = best[i]
            for j in range(i + 1, min(i + 1 + _WINDOW, len(rows))):
                straight, mirrored = distances(laid_out, i, laid_out, j)
                distance = min(straight, mirrored) if laid_out[i, 2] != laid_out[j, 2] else _FAR
                own = min(own, distance << _ROW_BITS | rows[j])
                best[j] = min(best[j], distance << _ROW_BITS | rows[i])
            best[i] = own
    return matches


@kernel
def _keep_two_best(ranked: np.ndarray, matches: np.ndarray, best: np.ndarray) -> None:
    for i in range(len(ranked)):
        row, match = ranked[i], matches[i]
        if match < _NO_MATCH and match != best[row, 0]:
            best[row, 0], best[row, 1] = min(best[row, 0], match), min(best[row, 1], max(best[row, 0], match))


@kernel
def _most_voted(best: np.ndarray, owners: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    chosen, votes = np.full((len(starts) - 1, count), -1), np.zeros(len(starts) - 1, np.int64)
    for picture in range(len(chosen)):
        voted = []
        for row in range(starts[picture], starts[picture + 1]):
            for match in best[row]:
                if match < _NO_MATCH:
                    vote = _VOTE + (best[row, 1] >> _ROW_BITS) - (match >> _ROW_BITS)
                    other = owners[match & (1 << _ROW_BITS) - 1]
                    votes[other] += vote * _WHOLE_VOTES if row - starts[picture] < TURNS else vote
                    voted.append(other)
        for rank in range(count):
            most = 0
            for other in voted:
                if votes[other] > most:
                    most, chosen[picture, rank] = votes[other], other
            if most:
                votes[chosen[picture, rank]] = 0
        for other in voted:
            votes[other] = 0
    return chosen
