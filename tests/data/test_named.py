import gzip
import hashlib
import shutil
import struct
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bovw.data.listing import list_images
from bovw.data.unpacking import named
from bovw.errors import InputError
from bovw.execution.cache import Cache

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 5, 4), np.uint8)
LABELS = np.array([9, 0, 9], np.uint8)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder of tiny Fashion-MNIST files, and the downloads pointed at it on a loopback server."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    downloads = []
    for download, array in zip(named.DOWNLOADS["fashion_mnist"], [IMAGES, LABELS] * 2, strict=True):
        name, content = download.file_name, gzip.compress(idx(array))
        (folder / name).write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        downloads.append(named.Download(name, url, "md5:" + hashlib.md5(content).hexdigest()))
    monkeypatch.setattr(named, "DOWNLOADS", {"fashion_mnist": downloads})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_the_demo_is_small_and_balanced(tmp_path):
    archive = named.fetch("demo", tmp_path)
    assert archive.stat().st_size <= 1_500_000
    counts = Counter((item.part, item.label) for item in list_images(archive, tmp_path).items)
    assert counts == {(p, c): n for p, n in [("train", 150), ("test", 50)] for c in named.FASHION_CLASSES}


def test_fashion_is_downloaded_once_and_written_as_class_folders(tmp_path, served):
    folder = named.fetch("fashion_mnist", tmp_path / "cache")
    train = [item for item in list_images(folder, tmp_path).items if item.part == "train"]
    assert [item.label for item in train] == ["ankle_boot", "ankle_boot", "t-shirt"]
    np.testing.assert_array_equal([Image.open(item.path) for item in train], IMAGES[[0, 2, 1]])
    shutil.rmtree(served)
    assert named.fetch("fashion_mnist", tmp_path / "cache") == folder


@pytest.mark.parametrize(
    ("spoil", "message"), [(Path.unlink, "404"), (lambda path: path.write_text("x"), "checksum is wrong")]
)
def test_a_failed_download_is_named_and_not_kept(tmp_path, served, spoil, message):
    spoil(served / "train-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match=message):
        named.fetch("fashion_mnist", tmp_path / "cache")
    assert not list((tmp_path / "cache/fashion_mnist").iterdir())


def test_a_file_where_a_download_goes_is_used_if_it_is_right_and_is_never_removed(tmp_path, served):
    cache = Cache(tmp_path / "project")
    mine = cache.datasets / "fashion_mnist/train-images-idx3-ubyte.gz"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match="not the published file"):
        named.fetch("fashion_mnist", cache.datasets)
    assert mine.read_text() == "mine"
    (served / mine.name).replace(mine)
    named.fetch("fashion_mnist", cache.datasets)
    assert cache.remove_datasets() > 0
    assert list(mine.parent.iterdir()) == [mine]


def test_the_users_own_idx_files(tmp_path, served):
    labels = served / "t10k-labels-idx1-ubyte"
    labels.with_suffix(".gz").unlink()
    with pytest.raises(InputError, match="has no t10k-labels"):
        named.fetch("fashion_mnist", tmp_path, served)
    labels.write_bytes(idx(LABELS[:2]))
    with pytest.raises(InputError, match="to each image"):
        named.fetch("fashion_mnist", tmp_path, served)
    labels.write_bytes(idx(LABELS * 0 + 1))
    assert len(list(named.fetch("fashion_mnist", tmp_path, served).glob("test/trouser/*.png"))) == 3


def test_caltech_from_the_zip_the_tar_inside_it_or_a_folder(tmp_path):
    images = tmp_path / "101_ObjectCategories"
    for name in ("ant", "bass"):
        (images / name).mkdir(parents=True)
        (images / name / "1.jpg").touch()
    inner = shutil.make_archive(tmp_path / "caltech-101" / images.name, "gztar", tmp_path, images.name)
    outer = shutil.make_archive(tmp_path / "outer", "zip", tmp_path, "caltech-101")
    for copy in (outer, inner, images):
        listing = list_images(named.fetch("caltech101", tmp_path / "cache", Path(copy)), tmp_path / "un")
        assert [item.label for item in listing.items] == ["ant", "bass"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", idx(LABELS), "3 axes"),
        ("a", idx(IMAGES)[:-1], "length"),
        ("a", idx(IMAGES) + b"x", "length"),
        ("a", idx(IMAGES)[:4] + b"\xff" * 12, "over the limit"),
        ("a", idx(IMAGES)[:9], "Cannot read"),
        ("a.gz", gzip.compress(idx(IMAGES))[:-9], "Cannot read"),
    ],
    ids=range(6),
)
def test_a_bad_idx_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        named.read_idx(tmp_path / name, rank=3)
