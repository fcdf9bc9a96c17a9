"""Images with other channels than grey or RGB, and with more than 8 bits, from the run to its model."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image

import bovw
from bovw.cli.main import main
from bovw.errors import InputError
from bovw.execution import pictures
from bovw.model.bands import Bands
from lab import outcome, rows
from synthetic import leaves, stripes

SIZE = 48


def write(path, planes):
    path.parent.mkdir(parents=True, exist_ok=True)
    if planes.dtype == np.uint8 and planes.ndim == 2:
        Image.fromarray(planes).save(path, "PNG")
    else:
        tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "ZCYX"[-planes.ndim :]})


def data_set(lab, make, classes=3, name="deep"):
    """`make(label, rng)` gives an image, with any channels first."""
    rng = np.random.default_rng(0)
    for part, count in (("train", 8), ("test", 4)):
        for label in range(classes):
            for number in range(count):
                write(lab.folder / name / part / f"class{label}" / f"{number}.tif", make(label, rng))
    lab.settings += [f"dataset.path={lab.folder / name}", f"dataset.min_size={SIZE}", "classifiers=[svm]"]
    return lab.folder / name


def deep(label, rng):
    return stripes(label, 3, SIZE, rng).astype(np.uint16) * 16


def stained(channels, telling):
    """Every channel has stripes, but only those of one go with the class."""
    return lambda label, rng: np.array(
        [deep(label if index == telling else rng.uniform(0, 3), rng) for index in range(channels)]
    )


def accuracy(run):
    return run.result["classifiers"]["svm"]["accuracy"]


def test_one_telling_channel_is_not_drowned_by_twelve_others(lab):
    data = data_set(lab, stained(13, telling=4))
    run = lab.run()
    shares = run.result["vectors"]["channel_shares"]
    assert accuracy(run) == 1
    assert shares["dense_sift (channel 5)"] + shares["color (channels 4–6)"] > 0.6
    assert min(shares.values()) > 0
    assert sum(shares.values()) == pytest.approx(1)
    tested = rows(run.folder / "predictions.csv")
    answers = bovw.load(run.folder).predict([data / row["path"] for row in tested])
    assert answers.tolist() == [row["svm"] for row in tested]
    assert accuracy(lab.run("dataset.channels=[5]")) == 1
    assert accuracy(lab.run("dataset.channels=[2,1]")) < 0.7


def test_the_class_can_lie_in_which_channel_holds_the_structure(lab):
    def make(label, rng):
        planes = rng.integers(1000, 1200, (3, SIZE, SIZE)).astype(np.uint16)
        planes[label] = deep(0, rng)
        return planes

    data_set(lab, make)
    assert accuracy(lab.run()) == 1


@pytest.mark.parametrize(
    "settings",
    [
        ["features=[dense_sift,color_stats,color_histogram]", "preprocess=[blur]", "encoding.tfidf=true"],
        ["encoding=fisher", "encoding.blend=true"],
    ],
)
def test_other_stages_take_channels_as_far_as_the_report_and_the_heat_map(lab, settings):
    data = data_set(lab, stained(4, telling=3))
    run = lab.run(*settings, "report=true")
    assert accuracy(run) == 1
    assert "dense_sift (channel 4)" in (run.folder / "report.html").read_text(encoding="utf-8")
    model, path = bovw.load(run.folder), data / "test/class1/0.tif"
    found = model.explain(path)
    assert (found.label, found.image.shape, found.heat.shape) == ("class1", (SIZE, SIZE, 3), (SIZE, SIZE))
    array = np.moveaxis(tifffile.imread(path), 0, -1)
    assert np.array_equal(model.decision_function(array), model.decision_function(path))


def test_an_image_is_decoded_once_a_pass_however_many_channels_it_has(lab, monkeypatch):
    data_set(lab, stained(8, telling=0))
    calls, decode = [], pictures.decode
    monkeypatch.setattr(
        pictures, "decode", lambda *given, **named: calls.append(1) or decode(*given, **named)
    )
    monkeypatch.setattr(pictures.Pictures, "_reserve", lambda self, pixels: None)
    lab.run()
    # The audit, the sample of the training images, and the codes.
    assert len(calls) == 36 + 24 + 36


def test_workers_of_a_cluster_give_the_same_run(lab):
    pytest.importorskip("distributed")
    data_set(lab, stained(2, telling=1))
    remote = lab.run("compute=dask", f"cache.dir={lab.folder / 'other'}")
    assert outcome(remote.folder) == outcome(lab.run().folder)


def test_images_with_other_channels_are_skipped_in_a_run_and_errors_for_its_model(lab, capsys):
    data, rng = data_set(lab, stained(5, telling=0)), np.random.default_rng(1)
    write(data / "train/class0/grey.tif", stripes(0, 3, SIZE, rng))
    write(data / "test/class0/six.tif", stained(6, 0)(0, rng))
    run = lab.run()
    assert {file["name"]: file["reason"] for file in run.result["data"]["skipped"]} == {
        "test/class0/six.tif": "it has 6 channels, and most of the images have 5 channels",
        "train/class0/grey.tif": "it has 1 channel (grey), and most of the images have 5 channels",
    }
    names = ["train/class0/grey.tif", "test/class0/six.tif", "test/class0/0.tif"]
    assert main(["predict", str(run.folder), *(str(data / name) for name in names), "--json"]) == 0
    answers = {answer["path"]: answer for answer in json.loads(capsys.readouterr().out)}
    grey, six, five = (answers[str(data / name)] for name in names)
    assert grey["error"] == "it has 1 channel (grey), and the model's images have 5 channels"
    assert "6 channels" in six["error"]
    assert five["label"] == "class0"
    assert main(["evaluate", str(run.folder), str(data), "-o", "again"]) == 0
    again = json.loads((lab.folder / "again/result.json").read_text(encoding="utf-8"))
    assert (len(again["data"]["skipped"]), again["classifiers"]["svm"]["accuracy"]) == (1, accuracy(run))


def test_a_model_of_grey_images_takes_rgb_and_nothing_else(lab):
    model = bovw.load(lab.run().folder)
    grey = stripes(1, 3, 64, np.random.default_rng(5))
    assert model.predict([np.dstack([grey] * 3)]).tolist() == ["class1"]
    with pytest.raises(InputError, match=r"5 channels, and the model's images have 1 channel \(grey\)"):
        model.predict(np.dstack([grey] * 5))


@pytest.mark.parametrize("count", range(2, 17))
def test_every_channel_is_in_some_group(count):
    for colour in (False, True):
        groups = Bands(count, separate=True).groups(colour)
        assert {index for group in groups for index in group} == set(range(count))
        assert {len(group) for group in groups} == {3 if colour else 1}


def test_near_infrared_that_is_tagged_as_alpha_is_a_channel_even_where_it_is_black(lab):
    rng = np.random.default_rng(0)
    for label in range(3):
        (lab.folder / f"nir/class{label}").mkdir(parents=True)
        for number in range(10):
            planes = (stained(4, telling=3)(label, rng) // 16).astype(np.uint8)
            if number == 0:
                planes[3, :30] = 0
            Image.fromarray(np.dstack(planes)).save(lab.folder / f"nir/class{label}/{number}.png")
    run = lab.run(f"dataset.path={lab.folder / 'nir'}", f"dataset.min_size={SIZE}")
    assert (run.result["data"]["skipped"], run.result["pixels"]["channels"]) == ([], 4)
    assert bovw.load(run.folder).predict(lab.folder / "nir/class2/0.png").tolist() == ["class2"]


def test_a_projection_is_stated(lab):
    data_set(lab, lambda label, rng: np.array([stained(2, 0)(label, rng)] * 3))
    assert any("z-stack, the maximum" in note for note in lab.run().result["notes"])
    assert any("z-stack, the mean" in note for note in lab.run("dataset.projection=mean").result["notes"])


@pytest.mark.parametrize(
    "setting", ["dataset.range=[0,100]", "dataset.projection=max", "dataset.alpha=channel"]
)
def test_a_setting_that_no_image_has_a_use_for_is_refused(lab, setting):
    with pytest.raises(InputError, match=f"{setting.partition('=')[0]}=.* has no effect"):
        lab.run(setting)


def exposed(label, rng):
    """The classes differ only in their exposure. Scaled one by one, they are alike."""
    return deep(0, rng) // (4 if label else 1)


def test_dim_and_bright_frames_score_as_their_8_bit_copies(lab):
    data_set(lab, lambda label, rng: (exposed(label, rng) // 16).astype(np.uint8), classes=2, name="bytes")
    eight_bit = lab.run(
        "features=[color_histogram]", "vocabulary.size=null", "vocabulary.samples=null", "reduce.size=null"
    )
    data = data_set(lab, exposed, classes=2)
    run = lab.run(
        "features=[color_histogram]", "vocabulary.size=null", "vocabulary.samples=null", "reduce.size=null"
    )
    assert accuracy(run) == accuracy(eight_bit) == 1
    assert (run.result["pixels"]["range"], eight_bit.result["pixels"]["range"]) == ([0, 4095], None)
    assert yaml.safe_load((run.folder / "config.yaml").read_text())["dataset"]["range"] is None
    model = bovw.load(run.folder)
    for root in (data, lab.folder / "bytes"):
        assert model.predict([root / f"test/class{label}/0.tif" for label in (0, 1)]).tolist() == [
            "class0",
            "class1",
        ]
    raw = tifffile.imread(data / "test/class1/0.tif")
    assert model.explain(raw).image[..., 0] == pytest.approx(raw / 4095, abs=1e-6)


def test_the_range_ignores_test_images_and_a_hot_pixel_in_every_frame(lab):
    def make(label, rng):
        frame = deep(label, rng)
        frame[7, 9] = 65535
        return frame

    data = data_set(lab, make)
    for path in data.glob("test/*/*"):
        write(path, np.minimum(tifffile.imread(path), 4095) * 16)
    assert lab.run().result["pixels"]["range"] == [0, 4095]


def test_a_given_range_is_kept_and_has_its_own_cache_entries(lab):
    data_set(lab, stained(2, telling=0))
    lab.run()
    before = lab.cached("codes")
    run = lab.run("dataset.range=[[0,3000],[100,9000]]")
    stored = yaml.safe_load((run.folder / "config.yaml").read_text())["dataset"]["range"]
    assert stored == run.result["pixels"]["range"] == [[0, 3000], [100, 9000]]
    assert bovw.load(run.folder).chain.recipe.sizes.pixels.range == ((0, 3000), (100, 9000))
    assert len(lab.cached("codes")) == 2 * len(before)
    with pytest.raises(InputError, match="3 pairs"):
        lab.run("dataset.range=[[0,1],[0,1],[0,1]]")


def test_images_that_differ_in_one_channel_or_in_exposure_are_no_copies(lab, capsys):
    scenes = [np.asarray(leaves(seed).convert("L"), np.uint16) * 16 for seed in range(14)]
    spotted = np.array(scenes[:13])
    spotted[4, 50:60, 50:60] = 4000
    files = {
        "a": scenes[:13],
        "copy": np.add(scenes[:13], 1),
        "spotted": spotted,
        "dim": np.array(scenes[:13]) // 4,
    }
    files |= {"other": scenes[::-1][:13]}
    for name, planes in files.items():
        write(lab.folder / f"cells/{'b' if name == 'other' else 'a'}/{name}.tif", np.array(planes, np.uint16))
    main(["audit", str(lab.folder / "cells"), "--json", "--cache", str(lab.cache)])
    found = json.loads(capsys.readouterr().out)
    assert [copies["names"] for copies in found["copies"]] == [["a/a.tif", "a/copy.tif"]]


def test_a_mirrored_image_of_many_channels_is_related(lab, capsys):
    for seed in range(4):
        planes = np.moveaxis(np.asarray(leaves(seed), np.uint16), 2, 0)[[0, 1, 2, 1, 0]] + 30_000
        write(lab.folder / f"tiles/{seed % 2}/{seed}.tif", planes)
    write(lab.folder / "tiles/1/mirrored.tif", planes[..., ::-1])
    main(["audit", str(lab.folder / "tiles"), "--json", "--cache", str(lab.cache)])
    found = json.loads(capsys.readouterr().out)
    assert [family["names"] for family in found["related"] + found["crowds"]] == [
        ["1/3.tif", "1/mirrored.tif"]
    ]


def test_the_transformer_weighs_the_channels_by_its_labels():
    rng, labels = np.random.default_rng(0), np.arange(30) % 3
    images = [np.dstack(stained(5, telling=3)(label, rng)) for label in labels]
    words = bovw.BagOfWords(12, encoding={"grids": ["1x1"]}, min_size=SIZE)
    assert words.fit(images, labels.astype(str)).weighting_.shares[3] > 0.7
    assert words.fit(images).weighting_.shares == pytest.approx([0.2] * 5)


def test_the_transformer_learns_the_channels_and_the_range():
    rng = np.random.default_rng(0)
    images = np.array([np.dstack(stained(5, 0)(label % 3, rng)) for label in range(9)])
    settings = {"n_words": 8, "encoding": {"grids": ["1x1"]}, "min_size": SIZE}
    words = bovw.BagOfWords(**settings).fit(images)
    assert words.chain_.recipe.sizes.pixels.range == ((0, 4095),) * 5
    assert words.transform(images[0]).shape == (1, 5 * 8)
    picked = bovw.BagOfWords(**settings, channels=[3]).fit(images)
    # The sample is drawn by each image's content, so only with the same words are the vectors the same.
    chain = replace(picked.chain_, recipe=bovw.BagOfWords(**settings).fit(images[..., 2]).chain_.recipe)
    assert np.array_equal(picked.transform(images), chain.transform(images[..., 2]))
    with pytest.raises(InputError, match="it has 1 channel"):
        bovw.BagOfWords(**settings).fit([*images, images[0, ..., 0]])
