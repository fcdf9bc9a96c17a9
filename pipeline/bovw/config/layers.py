"""Laying settings over others. Choosing in a group replaces it, and setting a key keeps the rest."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import fields
from functools import cache
from typing import Any

from bovw.config.schema import FIXED, ONE_OF, SEVERAL, stage_schemas, unknown_key
from bovw.config.settings import SECTIONS
from bovw.config.settings_file import read_group_file
from bovw.errors import InputError, check_choice, nearest
from bovw.locations import shipped
from bovw.model.describer import Sizes
from bovw.specs import Spec, keys_of, named_settings

#: The value of `~key`.
REMOVED = ...

# These hold whichever data set, protocol or cluster is chosen, so a recipe's values outlast the choice.
_KEPT = {
    "dataset": tuple(keys_of(Sizes)),
    "evaluation": ("duplicates", "pool", "seed"),
    "compute": ("workers", "memory_gb", "gram_rows"),
}


@cache
def options(group: str) -> list[str]:
    """The names of a group's files in conf/."""
    return sorted(path.stem for path in shipped("conf").glob("*/*.yaml") if path.parent.name == group)


def overlay(state: Spec, layer: Mapping[str, Any]) -> None:
    """Change `state` by a layer, whose keys may be dotted. Its choices are made first."""
    if _sets_grids(layer):  # An earlier layer's levels would replace them.
        state.get("encoding", {}).pop("levels", None)
    for key in sorted(layer, key=lambda key: ("." in key, not key.endswith((".kind", "dataset.name")))):
        section, _, inner = key.partition(".")
        value = deepcopy(layer[key])
        if section not in SECTIONS or (inner and section not in SEVERAL | ONE_OF | FIXED):
            raise unknown_key(key)
        if value is REMOVED and inner and not _is_removable(state, section, inner):
            raise unknown_key(key)
        if section in SEVERAL:
            _set_several(state, section, inner, value)
        elif section in ONE_OF | FIXED:
            _set_one(state, section, {inner: value} if inner else value)
        else:
            _update(state, {key: REMOVED if value is None else value})


def _sets_grids(layer: Mapping[str, Any]) -> bool:
    nested = layer.get("encoding")
    grids = layer.get("encoding.grids", nested.get("grids") if isinstance(nested, dict) else None)
    return grids not in (None, REMOVED)


def _is_removable(state: Spec, section: str, inner: str) -> bool:
    """Whether `~section.inner` ends in a key of that section, in a member, or in a plug-in's own setting."""
    known = {"kind"}
    for prefix, kind, schema in stage_schemas():
        if prefix.partition(".")[0] == section:
            known |= {str(kind), *(field.name for field in fields(schema)), *keys_of(schema)}
    held = state.get(section, {})
    for stage in (held, *held.values()) if isinstance(held, dict) else held:
        if isinstance(stage, dict):
            known |= stage.keys()
    return inner in known or inner.rpartition(".")[2] in known


def _update(spec: Spec, settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if value is REMOVED:
            spec.pop(key, None)
        else:
            spec[key] = value


def _option(group: str, name: str) -> Any:
    return deepcopy(read_group_file(group, name)) if name in options(group) else None


def _set_one(state: Spec, section: str, value: Any) -> None:
    spec = state.setdefault(section, {})
    if value is REMOVED:
        spec.clear()
    elif value is not None:
        chooser = "name" if section == "dataset" else "kind"
        if section == "cache" and not isinstance(value, dict):
            raise InputError(f"cache cannot be {value!r}. Set cache.dir or cache.max_gb.")
        settings = value if isinstance(value, dict) else {chooser: value}
        if settings.get(chooser) not in (None, REMOVED):
            name = str(settings.pop(chooser))
            if section == "dataset" and name not in options(section):
                raise InputError(
                    f"There is no data set called {name!r}. {nearest(name, options(section))} "
                    f"For images of your own, set dataset.path={name}."
                )
            kept = {key: spec[key] for key in _KEPT.get(section, ()) if key in spec}
            spec = state[section] = kept | (_option(section, name) or {chooser: name})
        if section in FIXED:
            settings = _with_groups(spec, settings, FIXED[section])
        _update(spec, settings)


def _with_groups(spec: Spec, settings: Spec, schema: type) -> Spec:
    """Lay `columns.label` or `columns: {label: ...}` over the rest of that group of keys."""
    groups = {key.partition(".")[0] for key in keys_of(schema) if "." in key}
    merged: Spec = {}
    for key, value in settings.items():
        group, _, inner = key.partition(".")
        if group in groups and (inner or isinstance(value, dict)):
            held = merged.get(group, spec.get(group))
            merged[group] = dict(held) if isinstance(held, dict) else {}
            _update(merged[group], {inner: value} if inner else value)
        else:
            merged[key] = value
    return merged


def _set_several(state: Spec, section: str, inner: str, value: Any) -> None:
    if inner and section == "preprocess":
        _set_in_preprocess(state[section], inner, value)
    elif inner:
        # A plug-in's name has dots of its own.
        chosen = [name for name in state[section] if f"{inner}.".startswith(f"{name}.")]
        name = max(chosen, key=len, default=inner.partition(".")[0])
        key = inner[len(name) + 1 :]
        _set_member(state[section], section, name, {key: value} if key else value)
    elif isinstance(value, dict) and section != "preprocess" and "kind" not in value:
        if _chooses(state.get(section, {}), section, value):
            state[section] = dict(_stage(section, {name: settings}) for name, settings in value.items())
        else:
            for name, settings in value.items():
                _set_member(state[section], section, name, settings)
    elif value is not None:
        items = [] if value is REMOVED else value if isinstance(value, list) else [value]
        if section == "preprocess":
            if isinstance(value, dict) and "kind" not in value:
                items = [{name: settings} for name, settings in value.items()]
            state[section] = [_stage(section, item)[1] for item in items if item != "none"]
        else:
            state[section] = dict(_stage(section, item) for item in items)
            if len(state[section]) < len(items):
                raise InputError(
                    f"{section} has a name twice. Give one another name, as in {{other: {{kind: ...}}}}."
                )
    if section != "preprocess" and not state[section]:
        raise InputError(f"{section} is empty. Choose at least one of: {', '.join(SEVERAL[section])}.")


def _chooses(members: Spec, section: str, mapping: Spec) -> bool:
    """Whether a mapping is the whole section, as in a run's config.yaml, or only sets keys in it."""
    if not mapping or not all(isinstance(settings, dict | None) for settings in mapping.values()):
        return False
    # One more classifier changes no other figure, but one more kind of feature changes them all.
    new_feature = section == "features" and not mapping.keys() <= members.keys()
    return new_feature or all("kind" in (settings or {}) for settings in mapping.values())


def _stage(section: str, item: Any) -> tuple[str, Spec]:
    """Return the name and spec of `svm`, `svm:C=1`, `{kind: svm, C: 1}` or `{svm: {C: 1}}`."""
    name, spec = named_settings(item, section, next(iter(SEVERAL[section])))
    option = _option(section, name) or {name: {"kind": name}}
    return name, (option[0] if isinstance(option, list) else option[name]) | spec


def _set_member(members: Spec, section: str, name: str, settings: Any) -> None:
    if not isinstance(settings, dict | None) and settings is not REMOVED:
        members[name] = settings  # The schema knows best which key was meant.
        return
    if isinstance(settings, dict) and "kind" in settings:
        members[name] = {}
    elif name not in members:
        check_choice(f"A name in {section}", name, {**members, **SEVERAL[section]})
        if section == "features" and settings is not REMOVED:
            raise InputError(
                f"features.{name} is set, but the features are {', '.join(members)}. "
                f"Add features={name}, or features=[{','.join(members)},{name}]."
            )
        members[name] = _stage(section, name)[1]
    if settings is REMOVED:
        del members[name]
    elif isinstance(members[name], dict):
        _update(members[name], settings or {})


def _set_in_preprocess(stages: list[Spec], inner: str, value: Any) -> None:
    """A stage goes by its kind or by its place, counted from 0."""
    name, _, key = inner.rpartition(".")
    found = [stage for place, stage in enumerate(stages) if name in (str(place), stage["kind"])]
    if len(found) != 1:
        kinds = ",".join(str(stage["kind"]) for stage in stages)
        raise InputError(
            f"preprocess.{inner} must name a setting of one stage of preprocess=[{kinds}]. "
            "Write preprocess=[blur] preprocess.blur.sigma=2, or give the place, as in preprocess.0.sigma=2."
        )
    if key == "kind":
        raise InputError(f"preprocess.{inner} cannot be set. Choose the stages with preprocess=[...].")
    _update(found[0], {key: value})
