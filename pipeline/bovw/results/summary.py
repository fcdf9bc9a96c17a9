"""A run's result as text for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bovw.data.layout import some
from bovw.results.quote import described
from bovw.results.tables import aligned, percent, printable

_NAMED = 20
_NAMED_CLASSES = 30


def run_summary(result: Mapping[str, Any]) -> str:
    """Return the comparison of the classifiers and all that a reader should know beside it."""
    verdicts = [comparison["verdict"] for comparison in result.get("comparisons") or []]
    data = result.get("data") or {}
    heading = "\n".join(filter(None, [*reading(data), _heading(data)]))
    preface, notes = "\n".join(result.get("preface") or []), "\n".join(_notes(result))
    paragraphs = [preface, heading, _comparison(result), _given_test(result), "\n".join(verdicts), notes]
    return "\n\n".join(filter(None, paragraphs))


def remarks(result: Mapping[str, Any]) -> list[str]:
    """Return what a reader should know beside a run's figures: how it read the data, and its notes."""
    return [*opening(result), *_notes(result)]


def opening(result: Mapping[str, Any]) -> list[str]:
    """Return what is said before any figure."""
    return [*(result.get("preface") or []), *reading(result.get("data") or {})]


def reading(data: Mapping[str, Any]) -> list[str]:
    """Say how a data set was read: its classes, labels, parts and groups, and what was left out."""
    if not data.get("classes"):
        return []
    lines = [f"Classes ({len(data['classes']):,}): {some(data['classes'], _NAMED_CLASSES)}."]
    lines += data.get("reading") or []
    parts = [f"{part} {sum(counts.values()):,}" for part, counts in (data.get("parts") or {}).items()]
    groups = f"{data['groups']:,}" if data.get("groups") else "none"
    lines.append(f"Given parts: {', '.join(parts) or 'none'}. Groups: {groups}.")
    for unused in data.get("unused") or []:
        names = unused["names"]
        example = f"{'such as ' if len(names) > 1 else ''}{names[0]}"
        lines.append(f"Left out {_count(names, 'file')}, {example}: {unused['reason']}.")
    if skipped := data.get("skipped"):
        lines.append(f"Left out {_count(skipped, 'file')} that cannot be read.")
    if ignored := data.get("ignored"):
        lines.append(f"Ignored as hidden, not an image or in no class: {some(ignored, 3)}.")
    return list(map(printable, lines))


def _notes(result: Mapping[str, Any]) -> list[str]:
    return [*(result.get("notes") or []), *_data_notes(result.get("data") or {})]


def _given_test(result: Mapping[str, Any]) -> str:
    if not (given := result.get("given_test")):
        return ""
    lines = [
        "Those splits were drawn inside the training part. Quote these figures, "
        f"from training on all of it and testing on the {given['images']:,} images of the given test part:"
    ]
    return "\n".join(lines + [f"  {name}: {described(own)}" for name, own in given["classifiers"].items()])


def _heading(data: Mapping[str, Any]) -> str:
    if not data.get("splits"):
        return ""
    splits = data["splits"]
    uses = {"train": "to train", "validation": "to validate", "test": "to test"}
    sides = ", ".join(f"{splits[0][side]:,} {use}" for side, use in uses.items() if splits[0].get(side))
    several = f", in the first of {len(splits)} splits" if len(splits) > 1 else ""
    return f"{data['images']:,} images in {len(data['classes'])} classes: {sides}{several}."


def _comparison(result: Mapping[str, Any]) -> str:
    figures = dict(result["classifiers"])
    best = result.get("best") if len(figures) > 1 else None
    if baseline := result.get("baseline"):
        figures["majority class"] = baseline
    columns = [["classifier", *(f"{name} *" if name == best else name for name in figures)]]
    for title, cell in (
        ("accuracy (95% interval)", _accuracy),
        ("mean class accuracy", lambda own: _percent(own, "mean_class_accuracy")),
        ("validation", lambda own: _percent(own, "validation_accuracy")),
        ("time", lambda own: "" if own.get("seconds") is None else f"{own['seconds']:.2f} s"),
    ):
        if any(cells := list(map(cell, figures.values()))):
            columns.append([title, *cells])
    lines = [aligned(list(zip(*columns, strict=True)))]
    if best:
        lines.append("* best on validation")
    if any("±" in cell for column in columns for cell in column):
        lines.append("± is the standard deviation over the splits")
    if best and (nested := result.get("nested")) and not result.get("given_test"):
        lines.append(
            f"Quote the nested figure, in which each split chose its classifier: {described(nested)}."
        )
    if not any(map(_accuracy, figures.values())):
        lines.append("No images were held out for a test.")
    return "\n".join(lines)


def _percent(figures: Mapping[str, Any], key: str) -> str:
    if figures.get(key) is None:
        return ""
    return percent(figures[key], (figures.get("spread") or {}).get(key)).rjust(6)


def _accuracy(figures: Mapping[str, Any]) -> str:
    interval = (figures.get("intervals") or {}).get("accuracy")
    bounds = f" ({interval[0] * 100:.1f} to {interval[1] * 100:.1f})" if interval else ""
    return _percent(figures, "accuracy") + bounds


def _data_notes(data: Mapping[str, Any]) -> Iterator[str]:
    if skipped := data.get("skipped"):
        yield f"Skipped {_count(skipped, 'unreadable image')}:"
        yield from (f"  {file['name']}: {file['reason']}" for file in skipped[:_NAMED])
        if len(skipped) > _NAMED:
            yield f"  and {len(skipped) - _NAMED:,} more, which result.json names"
    if left_out := data.get("left_out"):
        yield (
            f"Left {_count(left_out, 'image')} out of training, as copies, relatives or group mates of "
            "held-out images. result.json names them."
        )
    if (related := data.get("related")) and "seen" not in data:
        images = sum(len(family["names"]) for family in related)
        families = "1 family" if len(related) == 1 else f"{len(related):,} families"
        yield f"Found {families} of related pictures, {images:,} images in all. No split or fold divides one."
    if conflicts := data.get("label_conflicts"):
        yield f"Found {_count(conflicts, 'picture')} with more than one label. bovw audit lists them."


def _count(things: Sequence[Any], noun: str) -> str:
    return f"{len(things):,} {noun}{'s' * (len(things) != 1)}"
