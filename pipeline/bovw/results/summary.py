"""A run's result as text for the terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from bovw.data.layout import counted, some
from bovw.results.tables import aligned, percent, printable

_NAMED = 20
_NAMED_CLASSES = 30


def run_summary(result: Mapping[str, Any]) -> str:
    """Return the comparison of the classifiers and all that a reader should know beside it."""
    data = result.get("data", {})
    verdicts = [comparison["verdict"] for comparison in result.get("comparisons", [])]
    heading = [*reading(data), *_split_sizes(data)]
    paragraphs = [
        result.get("preface", []),
        heading,
        _table(result),
        _given_test(result),
        verdicts,
        _notes(result),
    ]
    return "\n\n".join(filter(None, map("\n".join, paragraphs)))


def remarks(result: Mapping[str, Any]) -> list[str]:
    """Return what a reader should know beside a run's metrics: how it read the data, and its notes."""
    return [*opening(result), *_notes(result)]


def opening(result: Mapping[str, Any]) -> list[str]:
    """Return what is said before any metric."""
    return [*result.get("preface", []), *reading(result["data"])]


def reading(data: Mapping[str, Any]) -> list[str]:
    """Say how a data set was read: its classes, labels, parts and groups, and what was left out."""
    if not data.get("classes"):
        return []
    parts = ", ".join(f"{part} {sum(counts.values()):,}" for part, counts in data["parts"].items())
    groups = f"{data['groups']:,}" if data["groups"] else "none"
    lines = [f"Classes ({len(data['classes']):,}): {some(data['classes'], _NAMED_CLASSES)}."]
    lines += [*data.get("reading", []), f"Given parts: {parts or 'none'}. Groups: {groups}."]
    for unused in data.get("unused", []):
        names = unused["names"]
        example = f"such as {names[0]}" if len(names) > 1 else names[0]
        lines.append(f"Left out {counted(len(names), 'file')}, {example}: {unused['reason']}.")
    if data["skipped"]:
        lines.append(f"Left out {counted(len(data['skipped']), 'file')} that cannot be read.")
    if data["ignored"]:
        lines.append(f"Ignored as hidden, not an image or in no class: {some(data['ignored'], 3)}.")
    return list(map(printable, lines))


def described(metrics: Mapping[str, Any]) -> str:
    """Give both accuracies of a result that is to be quoted."""
    balanced, plain = percent(metrics["mean_class_accuracy"]), percent(metrics["accuracy"])
    bounds = _bounds(metrics["intervals"]["mean_class_accuracy"])
    return f"{balanced} balanced accuracy (95% interval {bounds}), and {plain} accuracy"


def _split_sizes(data: Mapping[str, Any]) -> Iterator[str]:
    if splits := data.get("splits"):
        uses = {"train": "to train", "validation": "to validate", "test": "to test"}
        sides = ", ".join(f"{splits[0][side]:,} {use}" for side, use in uses.items() if splits[0][side])
        several = f", in the first of {len(splits)} splits" if len(splits) > 1 else ""
        yield f"{data['images']:,} images in {len(data['classes'])} classes: {sides}{several}."


def _table(result: Mapping[str, Any]) -> Iterator[str]:
    best = result["best"] if len(result["classifiers"]) > 1 else None
    rows = [_row(f"{name} *" if name == best else name, own) for name, own in result["classifiers"].items()]
    if baseline := result.get("baseline"):
        rows.append(_row("majority class", baseline))
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    table = aligned([titles, *([row[title] for title in titles] for row in rows)])
    yield table
    if best:
        yield "* best on validation"
    if "±" in table:
        yield "± is the standard deviation over the splits"
    if best and (nested := result.get("nested")) and not result.get("given_test"):
        yield f"Quote the nested cross-validation result: {described(nested)}."
        yield "In it, each split tested the classifier that its own validation chose."
    if "accuracy (95% interval)" not in titles:
        yield "No images were held out for a test."


def _row(name: str, metrics: Mapping[str, Any]) -> dict[str, str]:
    def cell(key: str) -> str:
        value = metrics.get(key)
        return "" if value is None else percent(value, metrics.get("spread", {}).get(key)).rjust(6)

    interval = metrics.get("intervals", {}).get("accuracy")
    return {
        "classifier": name,
        "accuracy (95% interval)": cell("accuracy") + (f" ({_bounds(interval)})" if interval else ""),
        "balanced accuracy": cell("mean_class_accuracy"),
        "validation": cell("validation_accuracy"),
        "time": f"{metrics['seconds']:.2f} s" if "seconds" in metrics else "",
    }


def _bounds(interval: list[float]) -> str:
    return f"{interval[0] * 100:.1f} to {interval[1] * 100:.1f}"


def _given_test(result: Mapping[str, Any]) -> Iterator[str]:
    if given := result.get("given_test"):
        yield (
            "Those splits were drawn inside the training part. Quote these results, from training "
            f"on all of it and testing on the {given['images']:,} images of the given test part:"
        )
        yield from (f"  {name}: {described(own)}" for name, own in given["classifiers"].items())


def _notes(result: Mapping[str, Any]) -> Iterator[str]:
    yield from result.get("notes", [])
    data = result.get("data", {})
    if skipped := data.get("skipped"):
        yield f"Skipped {counted(len(skipped), 'unreadable image')}:"
        yield from (f"  {file['name']}: {file['reason']}" for file in skipped[:_NAMED])
        if len(skipped) > _NAMED:
            yield f"  and {len(skipped) - _NAMED:,} more, which result.json names"
    if left_out := data.get("left_out"):
        yield (
            f"Left {counted(len(left_out), 'image')} out of training, as duplicates, near-duplicates or "
            "group mates of held-out images. result.json names them."
        )
    if (related := data.get("related")) and "seen" not in data:
        images = sum(len(family["names"]) for family in related)
        families = "1 family" if len(related) == 1 else f"{len(related):,} families"
        yield f"Found {families} of related pictures, {images:,} images in all. No split or fold divides one."
    if conflicts := data.get("label_conflicts"):
        yield f"Found {counted(len(conflicts), 'picture')} with more than one label. bovw audit lists them."
