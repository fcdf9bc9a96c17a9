"""Settings that turn out to have no effect once the images are known."""

from collections.abc import Iterator

from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.splitting.protocol import Protocol
from bovw.data.splitting.split_file import Split
from bovw.data.splitting.splits import resolved_kind
from bovw.errors import InputError
from bovw.learning.classifiers.svm import Svm
from bovw.specs import label


def idle_notes(config: Config, audit: Audit, split: Split) -> list[str]:
    """Refuse such a setting if the user asked for it. Return a note on each of the others."""
    notes = []
    for key, value, reason in _idle(config, audit, len(split.train) + len(split.validation)):
        message = f"{key}={label(value)} has no effect: {reason}"
        if key in config.asked:
            raise InputError(f"{message}, or leave it out.")
        notes.append(f"{message}.")
    return notes


def _idle(config: Config, audit: Audit, train: int) -> Iterator[tuple[str, object, str]]:
    protocol, facts = config.evaluation, audit.facts
    if protocol.kind == "auto" and protocol.splits is None:
        for name, reason in protocol.idle(resolved_kind(audit, protocol)).items():
            if getattr(protocol, name) != getattr(Protocol, name):
                yield f"evaluation.{name}", getattr(protocol, name), reason
    for name, used, reason in (
        ("range", any(own.extent is not None for own in facts), "8-bit images are never rescaled"),
        ("projection", any("projection" in own.note for own in facts), "no image is a stack"),
        ("alpha", any(own.alpha for own in facts), "no image has a band that is tagged as alpha"),
    ):
        if getattr(config.dataset, name) is not None and not used:
            yield f"dataset.{name}", getattr(config.dataset, name), f"{reason}. Use it with other images"
    for name, classifier in config.classifiers.items():
        if isinstance(classifier, Svm) and train > config.compute.gram_rows:
            reason = f"it needs the kernel matrix, which is not made for {train:,} images"
            for key, value in (("solver", "libsvm"), ("whiten", True)):
                if getattr(classifier, key) == value:
                    yield f"classifiers.{name}.{key}", value, f"{reason}. Set compute.gram_rows={train}"
