"""Folder layouts as data sets are downloaded, and the settings that choose among their readings."""

import shlex
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bovw.config.compose import compose
from bovw.data.layout import Ambiguous, Layout
from bovw.data.listing import list_images
from bovw.errors import InputError


def create(root, *folders, files=("1.jpg", "2.jpg")):
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name in files:
            (root / folder / name).touch()
    return root


def read(path, *settings):
    return list_images(path, path.parent / "unpacked", compose(None, settings).dataset.layout)


def found(listing):
    return {(item.part, item.label) for item in listing.items}


def left_out(listing):
    return {name.rpartition("/")[0] for name, _ in listing.left_out}


def offers(path):
    """The settings that the refusal prints, as a shell would pass them on."""
    with pytest.raises(Ambiguous) as refusal:
        read(path)
    return [shlex.split(line.split("    ")[0])[0] for line in str(refusal.value).splitlines()[1:]]


@pytest.mark.parametrize(
    "parts",
    [
        {"train": "seg_train/seg_train", "test": "seg_test/seg_test"},
        {"train": "training_set", "test": "test_set"},
        {"train": "train/train", "test": "test/test"},
        {"train": "train", "val": "dev", "test": "test"},
        {"train": "TrainImages", "val": "ValImages"},
        {"train": "trainset", "test": "testset"},
        {"train": "x/train2017/images", "val": "x/val2017/images"},
        {"train": "1. Training Data", "test": "2. Testing Data"},
        {"train": "train_augmented", "test": "test"},
        {"train": "training", "val": "validation", "test": "evaluation"},
        {"train": "asl_train/asl", "test": "asl_test"},
    ],
    ids=lambda parts: parts["train"],
)
def test_parts_by_other_names(tmp_path, parts):
    create(tmp_path, *(f"{folder}/{label}" for folder in parts.values() for label in ("cat", "train")))
    listing = read(tmp_path)
    assert found(listing) == {(part, label) for part in parts for label in ("cat", "train")}
    assert all(item.name.startswith(parts[item.part]) for item in listing.items)


@pytest.mark.parametrize(
    "folders",
    [
        ["bullet_train", "test_tube"],
        ["train_station/day", "bus_stop/day"],
        ["train_station/a", "test_tube/b", "bus/c"],
        ["cats/monday", "cats/tuesday", "dogs/monday"],
        ["mask", "no_mask"],
    ],
)
def test_top_folders_that_are_classes(tmp_path, folders):
    assert found(read(create(tmp_path, *folders))) == {(None, name.split("/")[0]) for name in folders}


@pytest.mark.parametrize("shape", ["{label}/{part}_set", "{label}_{part}", "data/{part}/{label}"])
def test_parts_elsewhere(tmp_path, shape):
    expected = {(part, label) for part in ("train", "test") for label in ("cat", "dog")}
    create(tmp_path, *(shape.format(part=part, label=label) for part, label in expected))
    if shape.startswith("data"):
        create(tmp_path, "figures")
    assert found(read(tmp_path)) == expected


@pytest.mark.parametrize(
    "folder", ["test", "test/images", "test/test", "test/unknown", "val/images", "seg_pred/seg_pred", "test1"]
)
def test_a_part_without_labels_is_no_class(tmp_path, folder):
    listing = read(create(tmp_path, "train/a/images", "train/b/images", folder))
    assert found(listing) == {("train", "a"), ("train", "b")}
    assert listing.left_out == tuple(
        (f"{folder}/{name}", f"no label in {folder.split('/')[0]}/") for name in ("1.jpg", "2.jpg")
    )


def test_a_second_training_folder_is_used_only_if_named(tmp_path):
    create(tmp_path, *(f"{part}/{label}" for part in ("train", "train_aug", "test") for label in "ab"))
    assert left_out(read(tmp_path)) == {"train_aug/a", "train_aug/b"}
    assert not read(tmp_path, "dataset.parts.train=[train,train_aug]").left_out


def test_each_offered_setting_gives_its_reading(tmp_path):
    create(tmp_path, "train/a", "train/b", "new ones/a", "new ones/b")
    assert [found(read(tmp_path, setting)) for setting in offers(tmp_path)] == [
        {(None, "train"), (None, "new ones")},
        {("train", "a"), ("train", "b"), ("test", "a"), ("test", "b")},
        {("train", "a"), ("train", "b")},
    ]


def test_folders_that_are_not_named_like_classes(tmp_path):
    create(tmp_path, "batch_1/a", "batch_1/b", "batch_2/a")
    assert offers(tmp_path) == ["dataset.level=1", "dataset.level=2"]


def test_parts_whose_names_say_nothing(tmp_path):
    listing = read(create(tmp_path / "x", "A/cat", "A/dog", "B/cat", "B/dog"))
    assert listing.reading[-1].endswith("dataset.parts.train=A dataset.parts.test=B.")
    listing = read(tmp_path / "x", "dataset.parts.train=A", "dataset.parts.test=B")
    assert {(item.name[0], item.part, item.label) for item in listing.items} == {
        (name, part, label) for name, part in (("A", "train"), ("B", "test")) for label in ("cat", "dog")
    }
    create(tmp_path / "y", "seg_train/cat", "seg_train/dog", "B/cat", "B/dog")
    assert "dataset.parts.test=B" in offers(tmp_path / "y")


@pytest.mark.parametrize(("folder", "tested"), [("test", set()), ("test/a", {("test", "a")})])
def test_a_test_folder_beside_the_classes(tmp_path, folder, tested):
    create(tmp_path, "a", "b", folder)
    assert [found(read(tmp_path, setting)) for setting in offers(tmp_path)] == [
        {(None, "a"), (None, "b"), (None, "test")},
        {("train", "a"), ("train", "b")} | tested,
    ]


def test_levels(tmp_path):
    folders = ["Fruit/Apple/Gala", "Fruit/Apple/Fuji", "Fruit/Kiwi", "Milk/Oat"]
    create(tmp_path, *(f"{part}/{folder}" for part in ("train", "test") for folder in folders))
    assert read(tmp_path).reading[1:] == (
        "Another level of folders: dataset.level=2 gives 3 classes: Apple, Kiwi, Oat.",
        "Another level of folders: dataset.level=3 gives 4 classes: Fuji, Gala, Kiwi, Oat.",
    )
    for level, classes in {1: "Fruit Milk", 2: "Apple Kiwi Oat", -1: "Fuji Gala Kiwi Oat"}.items():
        listing = read(tmp_path, f"dataset.level={level}")
        assert found(listing) == {(part, label) for part in ("train", "test") for label in classes.split()}
        assert not listing.empty_classes


@pytest.mark.parametrize(
    ("shape", "labels"),
    [
        ("{label}.{n}.jpg", ["cat", "dog"]),
        ("images/{label}_{n}.jpg", ["Abyssinian", "american_bulldog", "american_pit_bull"]),
        ("{label}{n}.png", ["cloudy", "rain"]),
        ("{label} ({n}).png", ["benign", "malignant"]),
        ("{label}_{n:03}_v.jpg", ["cat", "dog"]),
        ("00{n}-{label}.jpg", ["cat", "sea_lion"]),
    ],
)
def test_labels_from_file_names(tmp_path, shape, labels):
    expected = {shape.format(label=label, n=n): label for label in labels for n in range(4)}
    create(tmp_path, "images", files=())
    create(tmp_path, ".", files=expected)
    assert {item.name: item.label for item in read(tmp_path).items} == expected


def test_named_training_images_beside_numbered_test_images(tmp_path):
    create(tmp_path, "train/train", files=[f"{label}.{n}.jpg" for label in ("cat", "dog") for n in range(3)])
    listing = read(create(tmp_path, "test1/test1"))
    assert (found(listing), left_out(listing)) == ({("train", "cat"), ("train", "dog")}, {"test1/test1"})


def test_names_with_two_readings(tmp_path):
    create(
        tmp_path,
        ".",
        files=[f"{a}_{b}_{n}.jpg" for a in ("cat", "dog") for b in ("in", "out") for n in range(3)],
    )
    assert [sorted(label for _, label in found(read(tmp_path, setting))) for setting in offers(tmp_path)] == [
        ["cat", "dog"],
        ["in", "out"],
        ["cat_in", "cat_out", "dog_in", "dog_out"],
    ]
    listing = read(tmp_path, r"dataset.pattern=(?P<group>\w+?)_(in|out)_[0-1]{1,2}\.jpg$")
    assert (listing.items[0].label, listing.items[0].group, len(listing.left_out)) == ("in", "cat", 4)


def test_the_names_that_cameras_give_are_no_labels(tmp_path):
    create(tmp_path, ".", files=[f"{camera}{n}.jpg" for camera in ("IMG_", "DSC0") for n in range(9)])
    with pytest.raises(InputError, match="not in class folders"):
        read(tmp_path)


def paint(root, shape, flat):
    rng = np.random.default_rng(0)
    for label in "ab":
        for n in range(3):
            path = root / shape.format(label=label, n=n)
            path.parent.mkdir(parents=True, exist_ok=True)
            pixels = rng.integers(0, 256, (64, 64), np.uint8)
            if flat:
                pixels[:] = 0
                pixels[16:40, 8 * n : 48] = 255
            Image.fromarray(pixels).save(path)
    return {shape.format(label=label, n=n) for label in "ab" for n in range(3)}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{label}/images/{n}.png", "{label}/masks/{n}.png"),
        ("{label}/raw/{n}.jpg", "{label}/Umrisse/{n}.png"),
        ("{label}/{n}.jpg", "{label}/GT/{n}_gt.png"),
        ("{label}/{n}.jpg", "{label}/{n}.png"),
        ("{label}/{n}.jpg", "{label}/masks/9{n}.png"),
        ("{label}/{n}.tif", "{label}/{n}.bmp"),
        ("{label}/x ({n}).png", "{label}/x ({n})_mask_1.png"),
        ("{label}/img_{n}.png", "{label}/mask_{n}.png"),
        ("{label}/{n}.png", "{label}/{n}_roi.png"),
        ("images/{label}/{n}.jpg", "annotations/{label}/{n}.png"),
    ],
)
def test_masks_are_left_out_and_photos_in_their_place_are_not(tmp_path, image, mask):
    images, masks = paint(tmp_path, image, flat=False), paint(tmp_path, mask, flat=True)
    listing = read(tmp_path)
    assert ({item.name for item in listing.items}, dict(listing.left_out).keys()) == (images, masks)
    assert (found(listing), listing.empty_classes) == ({(None, "a"), (None, "b")}, ())
    assert len(read(tmp_path, "dataset.keep_masks=true").items) == 12
    if "images/" not in image:
        paint(tmp_path, mask, flat=False)
        assert len(read(tmp_path).items) == 12


def test_a_class_of_drawings_is_no_mask(tmp_path):
    for part in ("train", "test"):
        paint(tmp_path, part + "/photo/{label}{n}.png", flat=False)
        paint(tmp_path, part + "/drawing/{label}{n}.png", flat=True)
    assert len(read(tmp_path).items) == 24


def test_scientific_files_and_formats_that_are_not_read(tmp_path):
    create(tmp_path, "a", files=["1.DCM", "2.jp2", "3.NEF", "4.nii.gz", "README"])
    for name in ("IM0001", "1.2.840.7", "DICOMDIR"):
        (tmp_path / "a" / name).write_bytes(bytes(128) + b"DICM")
    listing = read(tmp_path)
    assert [item.path.name for item in listing.items] == ["1.2.840.7", "1.DCM", "2.jp2", "IM0001"]
    assert [reason.split(" files")[0] for _, reason in listing.left_out] == [
        "bovw does not read camera RAW",
        "bovw does not read NIfTI",
    ]
    with pytest.raises(InputError, match="does not read Zeiss CZI"):
        read(create(tmp_path / "other", "a", files=["1.czi"]))


def legacy_zip(path, names, encoding):
    class Entry(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(Entry(name), b"")
    return path


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("gbk", ["卧室", "海岸"]),
        ("cp932", ["猫", "犬", "表紙"]),
        ("cp866", ["кот", "пёс"]),
        ("cp949", ["고양이", "개"]),
    ],
)
def test_a_zip_from_windows(tmp_path, encoding, labels):
    archive = legacy_zip(tmp_path / "a.zip", [f"{label}/1.jpg" for label in labels], encoding)
    assert f"dataset.name_encoding={encoding}" in offers(archive)
    assert found(read(archive, f"dataset.name_encoding={encoding}")) == {(None, label) for label in labels}


def test_a_zip_whose_classes_are_legible_needs_no_setting(tmp_path):
    assert len(read(legacy_zip(tmp_path / "a.zip", ["Öl/1.jpg", "été/1.jpg"], "cp437")).items) == 2
    assert len(read(legacy_zip(tmp_path / "b.zip", ["图/a/一.jpg", "图/b/二.jpg"], "gbk")).items) == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["level=0"], "level cannot be 0"),
        (["level=2"], "has 1 level of folders"),
        (["pattern=(a"], "not a regular expression"),
        (["pattern=cat"], "needs a group"),
        (["pattern=(cat)"], "fits no file name"),
        (["pattern=(1)", "level=1"], "dataset.level has no effect"),
        (["name_encoding=gbk"], "has no effect"),
        (["name_encoding=klingon"], "cannot be 'klingon'"),
        (["parts.test=c"], "no such part"),
        (["columns.label=x"], "label table"),
        (["columns=x"], "dataset.columns.label"),
        (["columns.lable=x"], "Did you mean 'dataset.columns.label'"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        read(create(tmp_path, "a", "b"), *(f"dataset.{setting}" for setting in settings))


NAMES = st.sampled_from(
    ["train", "test", "val_set", "seg_train", "pred", "images", "masks", "a", "b", "a_test"]
)


@given(st.lists(st.lists(NAMES, max_size=4), min_size=1, max_size=6), st.sampled_from([None, 1, 2, -1]))
def test_every_image_is_accounted_for_once(tmp_path_factory, folders, level):
    root = create(tmp_path_factory.mktemp("tree"), *map("/".join, folders))
    try:
        listing = list_images(root, root, Layout(level=level))
    except InputError:
        return
    names = [*(item.name for item in listing.items), *dict(listing.left_out), *listing.ignored]
    assert sorted(names) == sorted(path.relative_to(root).as_posix() for path in root.rglob("*.jpg"))
