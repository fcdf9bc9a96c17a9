"""A plug-in's version follows the code that runs, and nothing else."""

import importlib
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from bovw.plugins.plugin import Plugin, import_plugin
from bovw.plugins.versions import plugins_held
from lab import lab as lab
from lab import model_arrays, process

HEAD = "import dataclasses, functools, logging, threading, cv2, numba, numpy as np, scipy.ndimage\n"
POWER = "def stage(image): return image ** POWER"
WRAPPER = "def wrap(f):\n    {}\n    def inner(image): return f(image)\n    return inner\n"
# Each raises the image to a power, which stands in one of its two files: its own, and its helper's.
FORMS = {
    "function": (POWER, ""),
    "constant": ("P = POWER\ndef stage(image): return image**P", ""),
    "default": ("def stage(image, *, p=POWER): return image**p", ""),
    "table": ("T = {'p': [np.array([POWER])]}\ndef stage(image): return image ** T['p'][0]", ""),
    "set": ("S = {'a', 'b', 'c'}\ndef stage(image): return image**POWER * (min(S) in {'a', 'x', 'y'})", ""),
    "closure": ("def make(p): return lambda image: image**p\nstage = make(POWER)", ""),
    "decorated": ("from HELPER import wrap\n@wrap\n" + POWER, WRAPPER.format("")),
    "wraps": ("import HELPER\n@HELPER.wrap\n" + POWER, HEAD + WRAPPER.format("@functools.wraps(f)")),
    "errstate": ("@np.errstate(all='ignore')\n" + POWER, ""),
    "dispatch": ("@functools.singledispatch\n" + POWER, ""),
    "lru_cache": ("@functools.lru_cache\ndef p(): return POWER\ndef stage(image): return image ** p()", ""),
    "partial": ("def f(image, p): return image**p\nstage = functools.partial(f, p=POWER)", ""),
    "class": (
        "import HELPER\n@dataclasses.dataclass\nclass stage(HELPER.Base):\n"
        "    def __call__(self, image): return image**self.p",
        HEAD + "class Base:\n    @functools.cached_property\n    def p(self): return POWER",
    ),
    "method": (
        "class C:\n    def __init__(self, p): self.p = p\n    def f(self, image): return image**self.p\n"
        "stage = C(POWER).f",
        "",
    ),
    "njit": (
        "@numba.njit\ndef p(): return POWER\n@numba.njit\ndef stage(image): return image * 0 + 2 ** p()",
        "",
    ),
    "vectorize": ("@numba.vectorize\ndef f(x): return x**POWER\ndef stage(image): return f(image)", ""),
    "stencil": ("@numba.stencil\ndef f(x): return x[0, 0] ** POWER\ndef stage(image): return f(image)", ""),
    "helper": ("from HELPER import f\ndef stage(image): return f(image)", "def f(x): return x**POWER"),
    "helpers_constant": ("from HELPER import P\ndef stage(image): return image**P", "P = POWER"),
    "late_import": ("def stage(image):\n    from HELPER import P\n    return image**P", "P = POWER"),
    "by_name": ("import HELPER\ndef stage(image): return image ** getattr(HELPER, 'p'.upper())", "P = POWER"),
    "opencv": (
        "from HELPER import C\ndef stage(image): return image ** C.getClipLimit()",
        HEAD + "C = cv2.createCLAHE(POWER)",
    ),
    "libraries": (
        "LOG, LOCK, RNG = logging.getLogger('x'), threading.Lock(), np.random.default_rng()\n"
        "from scipy.ndimage import gaussian_filter\nfrom bovw import read_image\n"
        "def stage(image):\n    with LOCK: LOG.debug('%s %s', RNG.random(), read_image)\n"
        "    return gaussian_filter(image, 1) ** POWER",
        "",
    ),
    "state": (
        "CALLS, FACTS, LATE = [], {'calls': 0, 'p': POWER}, None\n"
        "def power(): return FACTS['p']\n"
        "def stage(image):\n    global LATE\n    LATE = LATE or [power]\n"
        "    CALLS.append(1)\n    FACTS['calls'] += 1\n    FACTS['last'] = image\n"
        "    return image ** power()",
        "",
    ),
}
IMAGE = np.full((2, 2), 2, np.float32)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(form, power):
        own, helper = FORMS[form]
        for name, text in {f"own_{form}": HEAD + own, f"own_{form}_helper": helper}.items():
            text = text.replace("POWER", str(power)).replace("HELPER", f"own_{form}_helper")
            Path(f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        return f"own_{form}.stage"

    yield write
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


def used(name):
    """The version that a run would store its results under, and a result."""
    plugin = Plugin.of({"kind": name}, import_plugin)
    with plugins_held():
        return plugin.version(), round(float(plugin.image(IMAGE)[0, 0]))


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_between_two_runs_takes_effect_under_a_version_of_its_own(write, form):
    first = used(write(form, 2))
    assert used(write(form, 2)) == first
    second = used(write(form, 3))
    assert (first[1], second[1]) == (4, 8)
    assert second[0] != first[0]
    assert used(write(form, 2)) == first


def test_other_processes_agree_on_the_version(write):
    names = [*(write(form, 2) for form in FORMS), "numpy.flipud", "skimage.filters.gaussian"]
    for name in names:
        used(name)
    code = (
        "import json; from bovw.plugins.plugin import *; "
        f"print(json.dumps([Plugin.of(dict(kind=name), import_plugin).version() for name in {names}]))"
    )
    with process("-c", code, env=os.environ | {"PYTHONHASHSEED": "7"}) as child:
        theirs = json.loads(child.communicate()[0])
    assert dict(zip(names, theirs, strict=True)) == {name: used(name)[0] for name in names}


def test_a_module_that_the_program_imported_keeps_its_version_until_it_is_reloaded(write):
    name = write("function", 2)
    module = importlib.import_module("own_function")
    write("function", 3.0)
    old = used(name)
    importlib.reload(module)
    new = used(name)
    assert (old[1], new[1]) == (4, 8)
    assert old[0] != new[0]


def test_an_edit_during_a_sweep_waits_for_its_end(write):
    with plugins_held():
        first = used(write("helper", 2))
        assert used(write("helper", 3)) == first
    assert used(write("helper", 3))[1] == 8


def test_a_notebooks_cells_count_and_its_other_variables_do_not(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := type(sys)("__main__"))

    def after(cell):
        exec(cell, vars(notebook))
        return used("__main__.stage")

    cell = FORMS["state"][0].replace("POWER", "2")
    first = after(cell)
    assert after("append = image = 5") == after("\n\n" + cell) == first
    changes = [first, after("FACTS['p'] = 3"), after("def power(): return 4")]
    assert [result for _, result in changes] == [4, 8, 16]
    assert len({version for version, _ in changes}) == 3


def test_a_compiled_function_keeps_the_version_of_the_constants_that_it_was_compiled_with(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := type(sys)("__main__"))
    definition = "import numba\n@numba.njit\ndef stage(image): return image * P"
    exec("P = 2\n" + definition, vars(notebook))
    first = used("__main__.stage")
    notebook.P = 3
    assert used("__main__.stage") == first
    exec(definition, vars(notebook))
    version, result = used("__main__.stage")
    assert result == 6 and version != first[0]


def test_a_package_that_is_installed_again_with_other_code_has_another_version(tmp_path):
    (package := tmp_path / "site-packages/own").mkdir(parents=True)
    (package / "__init__.py").write_text("from own.inner import stage")
    code = (
        f"import sys; sys.path.append({str(package.parent)!r}); from bovw.plugins.plugin import *; "
        "print(Plugin.of(dict(kind='own.stage'), import_plugin).version())"
    )
    versions = []
    for power in ("2", "0.5", "2"):
        (package / "inner.py").write_text(POWER.replace("POWER", power))
        with process("-c", code) as child:
            versions.append(child.communicate()[0])
    assert versions[0] == versions[2] != versions[1]


def test_the_libraries_that_it_uses_are_named(write):
    libraries = Plugin.of({"kind": write("libraries", 2)}, import_plugin).libraries()
    assert libraries["scipy"] == importlib.import_module("scipy").__version__


def test_a_run_after_an_edit_gives_the_model_of_the_new_code_and_can_be_resumed(lab, write):
    before = lab.run(f"preprocess={write('state', 1)}")
    settings = f"preprocess={write('state', 3)}", "output=edited"
    edited = lab.run(*settings)
    assert lab.run(*settings).result == edited.result
    # A new process would take the bytecode of a file of the same size and second, and so run the old code.
    shutil.rmtree("__pycache__", ignore_errors=True)
    with (
        lab.start("run", *settings) as resumed,
        lab.start("run", settings[0], "output=b", "cache.dir=c") as new,
    ):
        assert [resumed.wait(), new.wait()] == [0, 0]
    assert model_arrays(Path("b")) == model_arrays(edited.folder) != model_arrays(before.folder)
