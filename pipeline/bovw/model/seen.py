"""What a model keeps of the images that it learned from, so as to notice them among those it is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bovw.data.audit import Audit
from bovw.data.components import joined
from bovw.data.duplicates import FINGERPRINT_BYTES, find_duplicates
from bovw.data.families import DUPLICATES
from bovw.search.relatives import find_relatives
from bovw.search.sketch import Sketches

_DIGEST_BYTES = 16


@dataclass(frozen=True)
class Seen:
    #: The run's `evaluation.duplicates`.
    duplicates: str
    #: (n, 16) bytes, for every image.
    digests: np.ndarray
    #: These, with (m, 2) widths and heights, only for images that a new shot could not be mistaken for.
    fingerprints: np.ndarray
    sizes: np.ndarray
    #: Only for images outside any crowd, and only if the run looked for related pictures.
    sketches: Sketches

    @classmethod
    def of(cls, audit: Audit, rows: np.ndarray, duplicates: str) -> "Seen":
        """Remember some rows of an audit, in an order that their names play no part in."""
        families = audit.families
        by_digest = {audit.digests[row]: row for row in rows.tolist()}
        rows = np.array([by_digest[digest] for digest in sorted(by_digest)])
        crowded = np.isin(families.duplicate_ids[rows], families.duplicate_ids[families.crowd_pairs])
        distinct = [audit.facts[row] for row in rows[~families.mistakable[rows]]]
        sketches = [audit.facts[row].sketch for row in rows[~crowded]]
        return cls(
            duplicates,
            _as_bytes(sorted(by_digest)),
            np.array([own.fingerprint for own in distinct], np.uint8).reshape(-1, FINGERPRINT_BYTES),
            np.array([(own.width, own.height) for own in distinct], np.int64).reshape(-1, 2),
            Sketches.of([sketch for sketch in sketches if len(sketch)]),
        )

    @classmethod
    def of_digests(cls, digests: Sequence[str]) -> "Seen":
        """Remember only the files' bytes."""
        no_fingerprints = np.empty((0, FINGERPRINT_BYTES), np.uint8)
        return cls("exact", _as_bytes(digests), no_fingerprints, np.empty((0, 2), np.int64), Sketches.of([]))

    def among(self, audit: Audit, workers: int) -> np.ndarray:
        """Mark the audit's images that are duplicates of these, related to them, or group mates of such."""
        known = self.file_digests()
        found = np.array([digest in known for digest in audit.digests])
        # The model has no close-ups, so only pictures that need none are compared, on both sides.
        rows = np.flatnonzero(~audit.families.mistakable)
        if count := len(self.fingerprints):
            fingerprints = np.vstack([self.fingerprints, *(audit.facts[row].fingerprint for row in rows)])
            sizes = np.vstack([self.sizes, audit.sizes[rows]])
            duplicate_ids, _ = find_duplicates(fingerprints, sizes, lambda pairs: np.ones(len(pairs), bool))
            found[rows] |= duplicate_ids[count:] < count
        if (count := len(self.sketches.starts) - 1) and len(audit.facts[0].sketch):
            sketches = Sketches.of([*self.sketches.each(), *(own.sketch for own in audit.facts)])
            links = find_relatives(sketches, workers, known=count)
            found |= joined(count + len(found), links)[count:] < count
        found = np.isin(audit.families.family_ids, audit.families.family_ids[found])
        return np.isin(audit.groups, audit.groups[found])

    def file_digests(self) -> set[str]:
        return {digest.tobytes().hex() for digest in self.digests}

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "duplicates": np.array(self.duplicates),
            "digests": self.digests,
            "fingerprints": self.fingerprints,
            "sizes": self.sizes,
            "sketches": self.sketches.words,
            "sketch_starts": self.sketches.starts,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Seen":
        """Undo `arrays`. Kernels trust what they get, so a ValueError is raised unless it is sound."""
        digests, fingerprints, sizes = arrays["digests"], arrays["fingerprints"], arrays["sizes"]
        sketches = Sketches(arrays["sketches"], arrays["sketch_starts"])
        sound = (
            str(arrays["duplicates"]) in DUPLICATES
            and (digests.dtype, digests.shape[1:]) == (np.uint8, (_DIGEST_BYTES,))
            and (fingerprints.dtype, fingerprints.shape[1:]) == (np.uint8, (FINGERPRINT_BYTES,))
            and (sizes.dtype, sizes.shape) == (np.int64, (len(fingerprints), 2))
            and (sizes > 0).all()
            and sketches.is_sound()
        )
        if not sound:
            raise ValueError("what it keeps of its training images does not fit together")
        return cls(str(arrays["duplicates"]), digests, fingerprints, sizes, sketches)


def _as_bytes(digests: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(digests)), np.uint8).reshape(-1, _DIGEST_BYTES)
