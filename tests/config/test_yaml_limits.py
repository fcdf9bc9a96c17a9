"""A short file that stands for a billion values is refused, wherever it is read."""

import re
import shutil
from pathlib import Path

import pytest

from bovw.cli.main import main
from bovw.config.compose import compose
from bovw.config.references import check_references
from bovw.errors import InputError


def tower(first, line, item, joint=", "):
    """Nine levels, each of which names the one before nine times."""
    levels = (
        line.replace("N", str(n + 1)).replace("X", joint.join([item.replace("N", str(n))] * 9))
        for n in range(9)
    )
    return "\n".join([first, *levels])


ALIASES = {
    "lists": tower("a0: &a0 [x]", "aN: &aN [X]", "*aN"),
    "merges": tower("a0: &a0 {x: 1}", "aN: &aN {<<: [X]}", "*aN"),
    "itself": "a: &a [*a]",
    "depth": "a: " + "[" * 200 + "]" * 200,
    "more depth": "a: " + "[" * 600 + "]" * 600,
}
REFERENCES = {
    "text": tower("a0: x", "aN: X", "${aN}", ""),
    "lists": tower("a0: [x]", "aN: [X]", "'${aN}'"),
    "select": tower("a0: x", "aN: X", "${oc.select:aN}", ""),
    "decode": tower("a0: x", "aN: X", r"\${oc.decode:\${aN}}", "") + "\nb: ${oc.decode:${a9}}",
    "create": "a: '{}'\nb: ${{oc.create:${{a}}}}".format(ALIASES["lists"].replace("\n", "\n\n  ")),
    "computed": "a: oc.create\nb: ${${a}:x}",
    "circle": "a: ${b}\nb: ${a}",
}
REFUSED = "repeat too much|too deeply|recursion|not YAML|not supported|Recursive"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("text", ALIASES.values(), ids=ALIASES)
def test_aliases_in_a_config_file(text):
    Path("my.yaml").write_text(text)
    with pytest.raises(InputError, match=REFUSED):
        compose("my.yaml")


@pytest.mark.parametrize("text", [*ALIASES.values(), *REFERENCES.values()], ids=[*ALIASES, *REFERENCES])
def test_a_strangers_run_folder(text, capsys):
    shutil.copytree(Path(__file__).parents[1] / "format1/run", "run")
    Path("run/model.npz").unlink()
    Path("run/config.yaml").write_text(text)
    assert main(["report", "run"]) == 2
    assert re.search(REFUSED, capsys.readouterr().err)
    assert main(["run", "output=run"]) == 2


@pytest.mark.parametrize(
    ("section", "cause"),
    [("vocabulary", "repeat too much"), ("hydra.launcher.additional_parameters", "repeat too much")],
)
def test_references_in_a_config_file(section, cause):
    Path("my.yaml").write_text(f"{section}:\n" + tower("  a0: x", "  aN: X", "${.aN}", ""))
    with pytest.raises(InputError, match=cause):
        compose("my.yaml")


def test_references_that_stand_for_nothing_are_refused_too():
    with pytest.raises(InputError, match="repeat too much"):
        check_references({"a0": ""} | {f"a{n + 1}": f"${{a{n}}}" * 9 for n in reversed(range(20))})


def test_many_references_that_do_not_multiply_pass():
    names = {f"name{n}": f"${{root}}/${{seed}}/{n}" for n in range(50)}
    settings = {"root": "${home}/${user}", "home": "/h", "user": "u", "seed": 3} | names
    assert check_references(settings) == {"root", "seed", "home", "user"}


def test_ordinary_aliases_merges_and_a_decoded_variable_work(monkeypatch):
    monkeypatch.setenv("WORDS", "77")
    Path("my.yaml").write_text(
        "classifiers:\n  one: &svm {kind: svm, C: 3}\n  two: {<<: *svm, kernel: linear}\n"
        "vocabulary:\n  size: ${oc.decode:${oc.env:WORDS,5}}"
    )
    plain = compose("my.yaml").plain()
    assert plain["classifiers"]["two"]["C"] == plain["classifiers"]["one"]["C"]
    assert plain["vocabulary"]["size"] == 77
