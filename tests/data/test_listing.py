import os
import unicodedata

import pytest

from bovw.data.listing import list_images
from bovw.data.unlabelled import inputs
from bovw.errors import InputError


def create(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).mkdir() if name.endswith("/") else (root / name).touch()
    return root


def listed(path):
    return [(item.name, item.label, item.part) for item in list_images(path, path / "unused").items]


@pytest.mark.parametrize(
    "expected",
    [
        [("a/1.JPG", "a", None), ("Öl/猫 1.jpeg", "Öl", None)],
        [("a/day 1/1.png", "a", None), ("a/x.png", "a", None), ("b/c/d/1.png", "b", None)],
        [("Test/b/1.png", "b", "test"), ("Train/a/1.png", "a", "train"), ("valid/a/1.png", "a", "val")],
        [("all/v2/test/a/1.png", "a", "test"), ("all/v2/train/a/1.png", "a", "train")],
        [("wrapper/a/1.png", "a", None), ("wrapper/b/1.png", "b", None)],
        [("a/test/1.png", "a", "test"), ("a/train/1.png", "a", "train"), ("b/train/1.png", "b", "train")],
        [("bus/1.png", "bus", None), ("train/1.png", "train", None)],
        [("test/train/1.png", "train", "test"), ("train/train/1.png", "train", "train")],
        [("only/1.png", "only", None)],
        [("train/a/1.png", "a", "train"), ("train/b/1.png", "b", "train")],
    ],
    ids=lambda expected: expected[0][0],
)
def test_layouts(tmp_path, expected):
    names = [name for name, _, _ in expected]
    assert listed(create(tmp_path / "Fotos (März), v=2", *names)) == expected
    assert listed(create(tmp_path / "2024_01", *reversed(names))) == expected


def test_clutter_is_ignored_and_listed(tmp_path):
    images = ["test/a/1.png", "train/a/1.png"]
    clutter = [".DS_Store", "cover.png", "extra/1.png", "test/2.png", "train/a/._1.png", "train/a/Thumbs.db"]
    hidden = ["__MACOSX", "train/.ipynb_checkpoints"]
    create(tmp_path, *images, *clutter, *(f"{folder}/a/1.png" for folder in hidden), "train/empty/")
    listing = list_images(tmp_path, tmp_path)
    assert [item.name for item in listing.items] == images
    assert listing.ignored == tuple(sorted(clutter + hidden))
    assert listing.empty_classes == ("empty",)


def test_links_are_followed_but_loops_and_pipes_are_not(tmp_path):
    root = create(tmp_path, "data/a/1.png", "elsewhere/1.png") / "data"
    (root / "b").symlink_to(tmp_path / "elsewhere")
    (root / "a/up").symlink_to(tmp_path)
    (root / "a/broken.png").symlink_to("nowhere")
    os.mkfifo(root / "a/pipe.png")
    assert [name for name, _, _ in listed(root)] == ["a/1.png", "a/broken.png", "b/1.png"]


def test_an_accent_stored_two_ways_is_one_class(tmp_path):
    create(tmp_path, "train/Öl/1.png", unicodedata.normalize("NFD", "test/Öl/1.png"))
    assert {label for _, label, _ in listed(tmp_path)} == {"Öl"}
    (tmp_path / "l.csv").write_bytes("path,label\ntrain/Öl/1.png,a b\ntest/Öl/1.png,a\xa0b\n".encode())
    items = list_images(tmp_path / "l.csv", tmp_path).items
    assert [(item.label, item.path.exists()) for item in items] == [("a b", True)] * 2


@pytest.mark.parametrize(
    ("names", "given", "message"),
    [
        (["photos/a/1.png"], "fotos", "fotos does not exist. Did you mean 'photos'"),
        (["data/a/notes.txt"], "data", "data holds no images"),
        (["data/1.png"], "data", "not in class folders"),
        (["train/1.png", "test/1.png"], ".", "not in class folders"),
        (["train/a/1.png", "other/a/1.png"], ".", "could be a class or a part"),
        (["labels.pdf"], "labels.pdf", "saved as CSV"),
    ],
)
def test_what_is_not_a_data_set_is_named(tmp_path, names, given, message):
    with pytest.raises(InputError, match=message):
        listed(create(tmp_path, *names) / given)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nx/a.png,01\nx/b.png,1\n",
        "\ufeffPath;Label\r\n\r\nx\\b.png;1\r\n;\r\n.\\x\\a.png;01\r\n",
        'My labels, 2024\n\nid\t"File name"\tCLASS\t\n1\t x/a.png \t01\n2\tx/b.png\t"1"',
        "sep=;\nlabel;path;split\n01;x/a.png;\n1;{root}/x/b.png;\n1;x/b.png;\n",
        "path, label\rx/a.png, 01\rpath, label\rx/b.png, 1\r",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    create(tmp_path, "x/a.png", "x/b.png")
    (tmp_path / "l.csv").write_bytes(text.format(root=tmp_path).encode())
    assert listed(tmp_path / "l.csv") == [("x/a.png", "01", None), ("x/b.png", "1", None)]


def test_groups_splits_and_escaped_labels(tmp_path):
    table = create(tmp_path, "set/a.png", "b/b.png") / "set/l.csv"
    table.write_text("path,label,group,split\na.png,'=1+1,p1,Train\n../b/b.png,NA,,validation\nc.png,,,\n")
    listing = list_images(table, tmp_path)
    assert [(i.path, i.name, i.label, i.group, i.part) for i in listing.items] == [
        (tmp_path / "b/b.png", "b/b.png", "NA", None, "val"),
        (tmp_path / "set/a.png", "set/a.png", "=1+1", "p1", "train"),
    ]
    assert listing.ignored == ("c.png",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a table"),
        (b"path,label\n", "no rows"),
        (b"path,label,label\na.png,x,y\n", "2 columns called 'label'"),
        (b"path,label\na.png,x\nb.png,salt, fine\n", "line 3 has 3 cells"),
        (b'path,label\na.png,"x\nb.png,y\n', "line 2.*quote"),
        (b'path,label,note\na.png,x,"odd\nb.png,y,\n', "line 2.*quote"),
        (b"path,label,split\na.png,x,train\nb.png,x,\n", "line 3: the split cannot be ''"),
        (b"path,label\nother/b.png,x\n", "None of the images"),
        ("path,label\na.png,Öl\n".encode("cp1252"), "CSV UTF-8"),
        ("path,label\na.png,x\n".encode("utf-16-le"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_is_named(tmp_path, content, message):
    (create(tmp_path, "a.png") / "l.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        listed(tmp_path / "l.csv")


def test_inputs_are_the_images_in_folders_and_any_other_path(tmp_path):
    create(tmp_path, "f/z.png", "f/sub/a.png", "f/notes.txt", "empty/")
    found = [own.path for own in inputs([tmp_path / "missing.txt", tmp_path / "f"], tmp_path)]
    assert found == [tmp_path / name for name in ("missing.txt", "f/sub/a.png", "f/z.png")]
    with pytest.raises(InputError, match="holds no images"):
        inputs([tmp_path / "empty"], tmp_path)
