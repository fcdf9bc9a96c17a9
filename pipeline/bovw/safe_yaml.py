"""Reading YAML from anyone. A few aliases can stand for a billion values, so they are counted first."""

import yaml

_MAX_DEPTH = 40
# What aliases may add to a document, in characters. Each value counts for some more than its text.
_MAX_GROWTH = 50_000
_VALUE_COST = 10


class BoundedLoader(yaml.SafeLoader):
    """Unlike the loader in C, it also reads the escapes that stand for a file name's stray bytes."""

    def construct_document(self, node: yaml.Node) -> object:
        seen: set[int] = set()
        pending, growth = [(node, 0)], 0
        while pending:
            inner, depth = pending.pop()
            if id(inner) in seen:
                growth += _VALUE_COST + len(inner.value)
            seen.add(id(inner))
            if growth > _MAX_GROWTH:
                raise yaml.MarkedYAMLError(None, None, "its aliases repeat too much", inner.start_mark)
            if depth > _MAX_DEPTH:
                raise yaml.MarkedYAMLError(
                    None, None, "it is recursive, or nested too deeply", inner.start_mark
                )
            if isinstance(inner, yaml.SequenceNode):
                pending += [(item, depth + 1) for item in inner.value]
            elif isinstance(inner, yaml.MappingNode):
                pending += [(part, depth + 1) for pair in inner.value for part in pair]
        return super().construct_document(node)


def load_mapping(text: str) -> dict:
    """Return the keys and values that `text` holds, or raise ValueError."""
    try:
        document = yaml.load(text, BoundedLoader)
    except Exception as error:  # A tag such as !!bool or !!timestamp on the wrong text can raise anything.
        raise ValueError(getattr(error, "problem", None) or "it is not YAML") from error
    if not isinstance(document, dict):
        raise ValueError("it holds no keys")
    return document
