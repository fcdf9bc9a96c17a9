import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import bovw
from bovw.encoding.kinds import ENCODERS
from bovw.files import cell_text
from bovw.report.confusion import MAX_NAMED_CLASSES, write_confusions
from bovw.report.run import write_pictures, write_report
from bovw.report.words import telling_words
from bovw.results.statistics import per_class
from bovw.results.stored import read_result
from synthetic import class_folders
from trained import command, csv_rows, small_run

NAMES = ["<b>x</b>", "=1+1", "$a_b$", "Öl/猫"]
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.pieces, self.addresses, self.ids = [], [], set()
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, text):
        self.pieces.append(text)


@pytest.fixture(scope="module")
def odd_run(tmp_path_factory):
    """Odd class names, a mislabelled image, a duplicate under two labels, a broken file and a stray one."""
    root = tmp_path_factory.mktemp("odd")
    data = class_folders(root / "data", classes=4, split=True)
    (data / "test/class0/00.png").rename(data / "test/class1/astray.png")
    shutil.copy(data / "test/class2/00.png", data / "train/class3/twin.png")
    (data / "train/class0/<i>.png").write_text("<html>")
    rows = [(path, NAMES[int(path.parent.name[-1])], path.parts[-3]) for path in data.glob("*/*/*")]
    lines = [",".join(map(str, row)) for row in [("path", "label", "split"), *rows, ("stray.png", "", "")]]
    (data / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
    return small_run(root / "run", data / "labels.csv", report=True)


def test_the_page_holds_the_metrics_the_findings_and_the_record(odd_run):
    page, result = Page(odd_run), read_result(odd_run)
    svm = result["classifiers"]["svm"]
    expected = [
        f"{svm['mean_class_accuracy']:.1%}",
        f"{svm['intervals']['accuracy'][0]:.1%} to",
        result["comparisons"][0]["verdict"],
        f"C: {svm['splits'][0]['fit']['C']:g}",
        "solver: kernel matrix",
        "=1+1 taken for <b>x</b>",
        "train/class0/<i>.png: ",
        "test/class2/00.png = train/class3/twin.png",
        "stray.png",
        f"numpy {np.__version__}",
        f"total {result['seconds']['total']:.2f}",
        " ".join((odd_run / "config.yaml").read_text(encoding="utf-8").split()),
    ]
    assert [text for text in expected if text not in page.text] == []
    assert {"confusion", "mistakes", "words"} <= page.ids
    assert all(address.startswith("data:") or address[1:] in page.ids for address in page.addresses)


def test_odd_class_names_stay_text(odd_run, tmp_path):
    assert set(NAMES) <= set(Page(odd_run).pieces)
    assert "<b>x</b>" not in (odd_run / "report.html").read_text(encoding="utf-8")
    assert command("predict", odd_run, odd_run.parent / "data/test", "--csv", tmp_path / "out.csv") == 0
    for table in (odd_run / "predictions.csv", tmp_path / "out.csv"):
        labels = {row["label"] for row in csv_rows(table)}
        assert "=1+1" not in labels
        assert set(map(cell_text, labels)) == set(NAMES)


def test_pictures_tell_all_names_apart(tmp_path):
    drawn = set()
    for name in (names := [*NAMES, "x", "ab", "$ab$", "Öl/犬", "Äl/猫", "a\nb", "\udcff", "x" * 500]):
        write_confusions([name, "y"], [(tmp_path / "matrix.png", "svm", np.eye(2, dtype=int))])
        drawn.add((tmp_path / "matrix.png").read_bytes())
    assert len(drawn) == len(names)


def test_a_pictures_rows_are_the_true_classes(tmp_path):
    write_confusions(["a", "b"], [(tmp_path / "matrix.png", "svm", np.array([[0, 9], [0, 9]]))])
    dark = np.asarray(Image.open(tmp_path / "matrix.png")) == 255
    assert dark.sum(axis=0).max() > 1.5 * dark[60:].sum(axis=1).max()


@pytest.mark.parametrize(
    ("settings", "absent"),
    [
        ({"evaluation": "none"}, {"confusion"}),
        ({"evaluation": {"kind": "kfold", "folds": 2}}, set()),
        ({"features": ["color_histogram"]}, {"words"}),
        ({"features": ["color_histogram", "color_stats"], "encoding": "vlad"}, set()),
        ({"classifiers": {"svm": {"kernel": "chi2"}}}, set()),
        ({"classifiers": {"ridge": {"kernel": "rbf"}}, "encoding": "fisher"}, set()),
        *(({"encoding": kind, "classifiers": ["naive_bayes"]}, set()) for kind in ENCODERS),
    ],
    ids=str,
)
def test_every_kind_of_run_gets_the_sections_that_it_can_fill(settings, absent, tmp_path):
    data = class_folders(tmp_path / "data", classes=2, colour=True)
    folder = small_run(tmp_path / "run", data, report=True, **settings)
    page = Page(folder)
    assert {"confusion", "words", "classes", "data", "training", "record"} - page.ids == absent
    assert not re.search(r"\b(None|nan)\b", page.text)
    assert bool(list(folder.glob("confusion_*.png"))) == ("confusion" not in absent)


def test_a_classs_telling_word_shows_its_own_stripes(tmp_path):
    data = class_folders(tmp_path / "data", classes=2)
    words = telling_words(
        bovw.load(small_run(tmp_path / "run", data)), sorted(data.glob("*/*"))[::-1][4:12:2]
    )
    for label, axis in (("class0", 1), ("class1", 0)):
        strip = np.asarray(words[label][0].patches, float)
        patch = strip[:, : len(strip), 0]
        assert np.abs(np.diff(patch, axis=axis)).mean() > 2 * np.abs(np.diff(patch, axis=1 - axis)).mean()


def test_images_that_have_gone_missing_leave_a_report(odd_run, tmp_path):
    result = read_result(odd_run)
    result["data"]["root"] = str(tmp_path / "gone")
    write_report(tmp_path, result, bovw.load(odd_run))
    assert "file missing" in Page(tmp_path).text
    assert "words" not in Page(tmp_path).ids


@pytest.mark.parametrize("count", [102, 1000])
def test_many_classes_fit_in_five_megabytes(count, odd_run, tmp_path):
    result = read_result(odd_run)
    result["classes"] = [f"class number {number}" for number in range(count)]
    confusion = np.random.default_rng(0).integers(0, 3, (count, count))
    confusion[-1, -2] = 777
    for metrics in result["classifiers"].values():
        metrics |= {"confusion": confusion.tolist(), "per_class": per_class(confusion, confusion.sum(axis=1))}
    write_pictures(tmp_path, result)
    write_report(tmp_path, result, bovw.load(odd_run))
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(text.encode()) < 5e6
    assert text.count("<tr><th title=") == 2 * min(count, MAX_NAMED_CLASSES)
    assert re.search(r'<td class="s\d">777', text)
    assert max(Image.open(tmp_path / "confusion_svm.png").size) < 2000


MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page, contentWindow: view}) => ({
    overflow: page.documentElement.scrollWidth > view.innerWidth,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    drawn: page.images.length + page.querySelectorAll("circle").length,
    text: page.body.innerText})))</script>"""


@pytest.mark.skipif(BROWSER is None, reason="no Chromium on PATH")
def test_a_browser_shows_the_pages_at_phone_and_laptop_width(odd_run, tmp_path):
    other = small_run(tmp_path / "other", odd_run.parent / "data/labels.csv", vocabulary={"size": 5})
    assert command("report", odd_run, other, "-o", tmp_path / "both") == 0
    pages = [(folder / "report.html").as_uri() for folder in (odd_run, tmp_path / "both")]
    frames = "".join(
        f'<iframe src="{page}" width="{width}"></iframe>' for page in pages for width in (360, 1366)
    )
    (tmp_path / "frames.html").write_text(MEASURE + frames)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "frames.html").as_uri(),
    ]
    shown = subprocess.run(
        [BROWSER, *arguments], capture_output=True, encoding="utf-8", check=True, timeout=120
    )
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout, re.DOTALL)[1]))
    assert [(view["overflow"], view["broken"], view["drawn"] > 4) for view in seen] == [(False, 0, True)] * 4
    assert all(name in seen[0]["text"] for name in NAMES)
    assert "against vocabulary.size" in seen[2]["text"]
