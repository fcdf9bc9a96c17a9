"""A data set's place on disk to its audit: hash every file, decode the new ones, and compare them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bovw.config.settings import Dataset
from bovw.data.audit import Audit, ImageFacts, audit
from bovw.data.families import Likeness
from bovw.data.listing import Listing, list_images
from bovw.data.unpacking.named import fetch
from bovw.execution.cache import key_of
from bovw.execution.graph import Keys
from bovw.execution.pictures import ImageFile
from bovw.execution.workspace import CachedTasks, Workspace
from bovw.experiment.likeness import Inspect, bands_of, compare, facts_from
from bovw.experiment.pixel_notes import reading_notes
from bovw.imaging.reading.decoding import UnreadableImage
from bovw.imaging.reading.pixels import PixelSettings
from bovw.model.bands import Bands, common_alpha
from bovw.model.describer import Sizes
from bovw.specs import values_of

_DEFAULTS = Sizes()


class Audits:
    """Spares a sweep's trials reading every file again, while no file's name, size or times change."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str, PixelSettings], Audit] = {}

    def __call__(self, listing: Listing, space: Workspace, duplicates: str, sizes: Sizes) -> Audit:
        stamp = stamp_of(listing), duplicates, sizes.pixels
        if stamp not in self._last:
            self._last = {stamp: audit_images(listing, space, duplicates, sizes)}
        return self._last[stamp]


def stamp_of(listing: Listing) -> str:
    def status(path: Path) -> tuple[int, ...]:
        with suppress(OSError, ValueError):
            found = path.stat()
            return found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return ()

    items = [(item.name, item.label, item.part, item.group, status(item.path)) for item in listing.items]
    return key_of(str(listing.root), items)


def list_dataset(dataset: Dataset, space: Workspace) -> Listing:
    if dataset.path is not None:
        return list_images(Path(dataset.path), space.cache.datasets, dataset.layout)
    archive = Path(dataset.archive) if dataset.archive else None
    path = fetch(str(dataset.name), space.cache.datasets, archive)
    return list_images(path, space.cache.datasets, dataset.layout)


def audit_images(
    listing: Listing, space: Workspace, duplicates: str, sizes: Sizes = _DEFAULTS, bands: Bands | None = None
) -> Audit:
    """Audit the listed images. `duplicates` is the value of `evaluation.duplicates`.

    Images are skipped unless they have the channels of a model's `bands`, or else those of most images.
    """
    # No range is known before the split, and what a model keeps of its images must not depend on one.
    sketching, pixels = duplicates == "related", replace(sizes.pixels, range=None)
    keys = Keys({"dataset": (values_of(pixels), sketching)})
    task = space.cached("audit", (keys.key("audit"), Inspect(space.pictures, pixels, sketching)))
    paths = [item.path for item in listing.items]
    digests, facts, failures = _gather(paths, task, space)
    readings = [own.alpha for own in facts.values()]
    alpha = common_alpha(readings)
    if bands is None and pixels.alpha is None and not set(readings) <= {None, alpha}:
        found = audit_images(listing, space, duplicates, replace(sizes, alpha=alpha))
        note = f"Bands tagged as alpha are read as with dataset.alpha={alpha}, which most images suggest."
        return replace(found, notes=(*found.notes, note))
    path_of = dict(zip(digests, paths, strict=True))
    failures |= _odd_ones({path_of[digest]: own for digest, own in facts.items()}, bands)

    def search(distinct: list[str]) -> Likeness:
        files = [ImageFile(path_of[digest], digest) for digest in distinct]
        return compare(files, [facts[digest] for digest in distinct], pixels, sketching, keys, space)

    found = audit(listing, digests, facts, failures, search, duplicates)
    return replace(found, notes=(*found.notes, *reading_notes(found.facts, sizes)))


def _odd_ones(facts: dict[Path, ImageFacts], wanted: Bands | None) -> dict[Path, str]:
    if not facts:
        return {}
    bands = {path: bands_of(own) for path, own in facts.items()}
    owners = "the model's images" if wanted else "most of the images"
    wanted = wanted or Bands.commonest(bands.values())
    odd = {path: wanted.refusal(own, owners) for path, own in bands.items() if not wanted.takes(own)}
    stack = "; if its pages are a stack, set dataset.projection=max"
    return {
        path: why + stack if "dataset.projection" in facts[path].note else why for path, why in odd.items()
    }


def _gather(
    paths: list[Path], task: CachedTasks, space: Workspace
) -> tuple[list[str | None], dict[str, ImageFacts], dict[Path, str]]:
    """Return each file's digest, the facts by digest, and why any file cannot be read."""
    (store,), failures = task.stores, dict[Path, str]()
    outcomes: dict[ImageFile, np.ndarray | str] = {}

    def digest(path: Path) -> str | None:
        try:
            return space.pictures.digest(path)
        except UnreadableImage as error:
            failures[path] = error.reason
            return None

    def check(files: list[ImageFile]) -> None:
        outcomes.update((file, outcome) for file, (outcome,) in zip(files, task(files), strict=True))

    def read(some: list[Path]) -> list[str | None]:
        """Hashing holds the GIL and decoding does not, so the workers do best with both in one pass."""
        found = list(map(digest, some))
        files = [ImageFile(path, own) for path, own in zip(some, found, strict=True) if own]
        check([file for file in files if file.digest not in store])
        return found

    if readable := next(filter(digest, paths), None):
        space.workers.check_access(readable)
    digests = [found for batch in space.over_batches("Checking", read, paths, largest=128) for found in batch]
    files = [ImageFile(path, found) for path, found in zip(paths, digests, strict=True) if found]
    # Asked for together, so that each cache file is read once. What is damaged there is decoded again.
    stored = store.get([file.digest for file in files if file not in outcomes])
    outcomes |= {file: stored[file.digest] for file in files if file.digest in stored}
    list(space.over_batches("Checking", check, [file for file in files if file not in outcomes]))
    facts = {}
    for file, outcome in outcomes.items():
        if isinstance(outcome, str):
            failures[file.path] = outcome
        else:
            facts[file.digest] = facts_from(outcome)
    return digests, facts, failures
