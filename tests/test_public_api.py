"""Every public name has named and documented parameters, and an example that runs."""

import doctest
import inspect
import re

import pytest

import bovw
from bovw.learning import regression


def members(owner):
    """The public methods and properties that bovw defines, leaving out those of scikit-learn's bases."""
    for name, member in inspect.getmembers(owner):
        function = member.fget if isinstance(member, property) else getattr(member, "func", member)
        ours = inspect.isroutine(function) and str(getattr(function, "__module__", "")).startswith("bovw.")
        if ours and not name.startswith("_") and ":meta private:" not in (function.__doc__ or ""):
            yield name, member


NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (bovw, bovw.imaging, regression)
    for name in module.__all__
    if callable(getattr(module, name))
}
MEMBERS = {
    f"{title}.{name}": member
    for title, owner in NAMES.items()
    if inspect.isclass(owner)
    for name, member in members(owner)
}
EVERYTHING = NAMES | MEMBERS
CALLABLES = {name: value for name, value in EVERYTHING.items() if callable(value)}


def docstring(value):
    """Its own, not an inherited one."""
    return inspect.cleandoc(value.__doc__ or "")


def section(value, title):
    """The text under a NumPy-style heading."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring(value), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


def described(value, title):
    """The names that head an entry with a description, as in `low, high : float`."""
    heads = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?\n +\S", section(value, title), flags=re.MULTILINE)
    return {name for head in heads for name in head.split(", ")}


def parameters(value):
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return []
    return [parameter for name, parameter in inspect.signature(value).parameters.items() if name != "self"]


def test_the_walk_reaches_functions_classes_and_methods():
    assert {"bovw.sift", "bovw.imaging.canny", "bovw.KMeans", "bovw.KMeans.transform"} <= set(EVERYTHING)
    assert "bovw.KMeans.get_params" not in EVERYTHING


@pytest.mark.parametrize("name", CALLABLES)
def test_parameters_are_named_and_documented(name):
    value = CALLABLES[name]
    starred = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    assert not [parameter for parameter in parameters(value) if parameter.kind in starred]
    names = {parameter.name for parameter in parameters(value)}
    # The fields of a class that users receive, rather than make, may stand under Attributes.
    assert described(value, "Parameters") | (described(value, "Attributes") & names) == names


@pytest.mark.parametrize("name", [name for name, value in CALLABLES.items() if not inspect.isclass(value)])
def test_results_are_documented(name):
    value = CALLABLES[name]
    returns_nothing = inspect.signature(value).return_annotation in (None, "None")
    assert returns_nothing or section(value, "Returns") or section(value, "Yields")


@pytest.mark.parametrize("name", MEMBERS)
def test_members_have_a_docstring(name):
    assert docstring(MEMBERS[name])


@pytest.mark.parametrize("name", NAMES)
def test_functions_and_classes_have_an_example(name):
    assert ">>> " in section(NAMES[name], "Examples")


@pytest.mark.parametrize("name", [name for name, value in EVERYTHING.items() if ">>> " in docstring(value)])
def test_examples_run_as_they_stand(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    # With no names given, an example must import all that it uses, so a reader can paste it.
    examples = doctest.DocTestParser().get_doctest(docstring(EVERYTHING[name]), {}, name, None, None)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert runner.run(examples, out=report.append).failed == 0, "".join(report)
