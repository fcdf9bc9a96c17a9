"""A data set's place on disk to its audit: hash every file, decode the new ones, and compare them."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from bovw.data.audit import Audit, ImageFacts, audit, digest_file
from bovw.data.families import Likeness
from bovw.data.listing import Listing, list_images
from bovw.data.named import fetch
from bovw.experiment.cache import key_of
from bovw.experiment.config import Dataset
from bovw.experiment.keys import code_version
from bovw.experiment.likeness import Inspect, compare, facts_from
from bovw.experiment.tasks import ImageFile
from bovw.experiment.workspace import CachedTask, Workspace
from bovw.imaging.reading import UnreadableImage


class Audits:
    """Spares a sweep's trials reading every file again, while no file's name, size or times change."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str], Audit] = {}

    def __call__(self, listing: Listing, space: Workspace, duplicates: str) -> Audit:
        stamp = stamp_of(listing), duplicates
        if stamp not in self._last:
            self._last = {stamp: inspect(listing, space, duplicates)}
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


def inspect(listing: Listing, space: Workspace, duplicates: str) -> Audit:
    """Audit the listed images. `duplicates` is the value of `evaluation.duplicates`."""
    sketching = duplicates == "related"
    task = space.cached("audit", key_of(code_version(), sketching), Inspect(space.pictures, sketching))
    paths = [item.path for item in listing.items]
    digests, facts, failures = _gather(paths, task, space)
    path_of = dict(zip(digests, paths, strict=True))

    def search(distinct: list[str]) -> Likeness:
        files = [ImageFile(path_of[digest], digest) for digest in distinct]
        return compare(files, [facts[digest] for digest in distinct], sketching, space)

    return audit(listing, digests, facts, failures, search, duplicates)


def _gather(
    paths: list[Path], task: CachedTask, space: Workspace
) -> tuple[list[str | None], dict[str, ImageFacts], dict[Path, str]]:
    """Return each file's digest, the facts by digest, and why any file cannot be read."""
    failures: dict[Path, str] = {}
    outcomes: dict[ImageFile, np.ndarray | str] = {}

    def digest(path: Path) -> str | None:
        try:
            return digest_file(path)
        except UnreadableImage as error:
            failures[path] = error.reason
            return None

    def check(files: list[ImageFile]) -> None:
        outcomes.update(zip(files, task(files), strict=True))

    def read(some: list[Path]) -> list[str | None]:
        """Hashing holds the GIL and decoding does not, so the workers do best with both in one pass."""
        found = list(map(digest, some))
        check(
            [
                ImageFile(path, own)
                for path, own in zip(some, found, strict=True)
                if own and own not in task.store
            ]
        )
        return found

    if readable := next(filter(digest, paths), None):
        space.workers.check_access(readable)
    digests = [found for batch in space.over_batches("Checking", read, paths, largest=128) for found in batch]
    files = [ImageFile(path, found) for path, found in zip(paths, digests, strict=True) if found]
    # Asked for together, so that each cache file is read once. What is damaged there is decoded again.
    stored = task.store.get([file.digest for file in files if file not in outcomes])
    outcomes |= {file: stored[file.digest] for file in files if file.digest in stored}
    list(space.over_batches("Checking", check, [file for file in files if file not in outcomes]))
    facts = {}
    for file, outcome in outcomes.items():
        if isinstance(outcome, str):
            failures[file.path] = outcome
        else:
            facts[file.digest] = facts_from(outcome)
    return digests, facts, failures
