import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bovw.data.layout import Columns, Layout
from bovw.data.tables.label_tables import list_table
from bovw.data.unpacking import arrays
from bovw.errors import InputError

X = np.random.default_rng(0).integers(0, 256, (4, 20, 18), np.uint8)
Y = np.array([0, 1, 2, 1])


def read(folder, columns=None, /, **held):
    np.savez(folder / "set.npz", **held)
    return list_table(folder / "set.npz", Layout(columns=columns or Columns()), folder / "cache")


def pixels(path):
    return tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))


@pytest.mark.parametrize(
    ("images", "labels"), [("x_{}", "y_{}"), ("{}_images", "{}_labels"), ("{}X", "{}Y"), ("{}_a", "{}_b")]
)
def test_keys_give_the_parts(tmp_path, images, labels):
    held = {}
    for part, rows in {"train": slice(2), "val": slice(2, 3), "test": slice(3, 4)}.items():
        held |= {images.format(part): X[rows], labels.format(part): Y[rows, None]}
    items = read(tmp_path, **held).items
    assert [(item.part, item.label) for item in items] == [
        ("test", "1"),
        ("train", "0"),
        ("train", "1"),
        ("val", "2"),
    ]
    np.testing.assert_array_equal([pixels(item.path) for item in items], X[[3, 0, 1, 2]])


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(20, 18, 1), (20, 18, 3), (8, 8, 3), (20, 18, 4), (8, 8, 13)])
def test_every_value_is_kept(tmp_path, shape, dtype, first):
    stack = np.random.default_rng(0).uniform(0, 255, (4, *shape)).astype(dtype)
    items = read(tmp_path, images=np.moveaxis(stack, -1, 1) if first else stack, labels=Y).items
    np.testing.assert_array_equal([np.atleast_3d(pixels(item.path)) for item in items], stack)


@pytest.mark.parametrize(
    ("held", "expected"),
    [
        ({"y": np.eye(3)[Y]}, "0121"),
        ({"y": Y.astype("f4"), "index": np.arange(4)}, "0121"),
        ({"arr_1": np.array(list("abcb"), "S")}, "abcb"),
        ({"target": Y, "class_names": np.array(list("pqr"))}, "pqrq"),
    ],
)
def test_forms_of_labels(tmp_path, held, expected):
    assert "".join(item.label for item in read(tmp_path, arr_0=X, **held).items) == expected


def test_settings_choose_arrays_and_a_patient_is_a_group(tmp_path):
    held = {"raw": X, "clean": X // 2, "fine": np.array([0, 1, 0, 1]), "patient": np.array([7, 7, 8, 8])}
    with pytest.raises(InputError, match=r"(?s)columns.path=raw.*columns.path=clean"):
        read(tmp_path, **held)
    for key in ("raw", "clean"):
        items = read(tmp_path, Columns(path=key, label="fine"), **held).items
        np.testing.assert_array_equal([pixels(item.path) for item in items], held[key])
    assert [item.group for item in items] == list("7788")


def test_images_are_written_once(tmp_path):
    first = read(tmp_path, x=X, y=Y).items[0].path
    written = first.stat().st_mtime_ns
    assert (
        list_table(tmp_path / "set.npz", Layout(), tmp_path / "cache").items[0].path.stat().st_mtime_ns
        == written
    )


@pytest.mark.parametrize(
    ("held", "message"),
    [
        ({"x": X, "y": Y.astype(object)}, "'y' as Python objects"),
        ({"x": X}, r"holds x \(4, 20, 18\). It needs"),
        ({"x": X.reshape(4, -1), "y": Y}, "It needs images of shape"),
        ({"x": X, "y": Y[:3]}, "has 4 images"),
        ({"x": X, "y": Y / 2}, "fractions"),
        ({"x": X, "y": np.tri(4)}, "several labels in 3"),
        ({"x": np.zeros((4, 20, 20, 20)), "y": Y}, "up to 16 channels"),
    ],
)
def test_what_is_no_data_set_is_named(tmp_path, held, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, **held)
    assert not (tmp_path / "cache").exists()


def test_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_ARRAY_BYTES", X.nbytes)
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path, x=X, y=Y)


ARRAYS = st.builds(
    np.ones,
    st.lists(st.sampled_from([2, 2, 2, 0, 1, 17]), max_size=4),
    st.sampled_from(["u1", "?", "f2", "i8", "c8", "U1", "S1", "M8[s]"]),
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(st.sampled_from(["x", "y", "classes", "x_test", "y_test", "group"]), ARRAYS, min_size=2)
)
def test_any_arrays_are_read_or_refused(tmp_path_factory, held):
    try:
        listing = read(tmp_path_factory.getbasetemp(), **held)
    except InputError:
        return
    assert all(pixels(item.path).size for item in listing.items)
