"""A config as a short file that gives it again: the choices, and the keys that are not at their defaults."""

from bovw.config.idle import why_idle
from bovw.config.schema import SEVERAL
from bovw.config.settings import Config
from bovw.specs import Spec, keys_of, plain_value


def short_config(config: Config) -> Spec:
    """Leave out where and how it runs, as far as that changes no result."""
    plain, recipe = config.plain(), config.recipe
    lengths = [own.length for own in recipe.describers.values() if not own.extractor.whole_image]
    if lengths and plain["reduce"].get("size", 0) > max(lengths):
        plain["reduce"]["size"] = max(lengths)  # A file may not ask for more components than there are.
        config = Config.of(plain)
    kinds = {section: plain[section]["kind"] for section in ("reduce", "vocabulary", "encoding")}
    default = Config.of(kinds).plain()
    short: Spec = {}
    for section in ("dataset", "evaluation", *kinds):
        short[section] = {key: own for key, own in plain[section].items() if own != default[section].get(key)}
        if section in kinds:
            short[section] = {"kind": kinds[section]} | short[section]
        # A file may not state what has no effect.
        short[section] = {
            key: own for key, own in short[section].items() if not why_idle(config, f"{section}.{key}")
        }
    short["preprocess"] = [_stage("preprocess", spec) for spec in plain["preprocess"]]
    for section in ("features", "classifiers"):
        short[section] = {name: _stage(section, spec) for name, spec in plain[section].items()}
    if (rows := config.compute.gram_rows) != default["compute"]["gram_rows"]:
        short["compute"] = {"gram_rows": rows}
    return {key: own for key, own in (short | {"seed": config.seed}).items() if own}


def _stage(section: str, spec: Spec) -> Spec:
    if spec["kind"] not in SEVERAL[section]:  # A plug-in's spec has only what was given.
        return spec
    default = keys_of(SEVERAL[section][spec["kind"]])
    return {key: own for key, own in spec.items() if key == "kind" or own != plain_value(default[key])}
