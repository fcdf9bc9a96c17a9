import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import bovw
from bovw.imaging.reading.decoding import UnreadableImage, decode
from bovw.imaging.reading.formats import plain_jpeg
from image_files import COLOUR, GREY, SMOOTH, encoded, png, tiff

HEIC = Path(__file__).with_name("turned.heic")


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "PPM", "JPEG", "WEBP", "AVIF", "GIF"])
def test_every_format_is_read_whatever_its_name(kind, tmp_path):
    path = tmp_path / "猫 1.jpg"
    path.write_bytes(encoded(COLOUR, kind))
    error = np.abs(bovw.read_image(path, colour=True) - COLOUR / 255).mean()
    assert error < (1e-7 if kind in ("PNG", "TIFF", "BMP", "PPM") else 0.03)


def test_heic_is_read_and_turned_once():
    """The file is 64×32, red on the left and blue on the right, and says to turn it a quarter clockwise."""
    picture = decode(HEIC)
    assert (picture.width, picture.height) == (32, 64)
    np.testing.assert_allclose(picture.pixels[[8, 56], 16], [[255, 0, 0], [0, 0, 255]], atol=12)


def test_a_heic_item_whose_type_is_not_text_does_no_harm():
    odd = HEIC.read_bytes().replace(b"Exif", b"Ex\xebf", 1)
    np.testing.assert_array_equal(decode(odd).pixels, decode(HEIC).pixels)


def test_heic_without_its_decoder_names_the_extra():
    code = "import sys, bovw; sys.modules['pillow_heif'] = None; bovw.read_image(sys.argv[1])"
    failed = subprocess.run([sys.executable, "-c", code, HEIC], capture_output=True, text=True)
    assert 'pip install ".[heic]"' in failed.stderr.splitlines()[-1]


def test_paths_bytes_and_arrays_give_the_same_grey(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(encoded(COLOUR))
    images = [bovw.read_image(source) for source in (path, str(path), path.read_bytes(), COLOUR)]
    assert all(np.array_equal(image, images[0]) for image in images)
    np.testing.assert_allclose(images[0], COLOUR @ [0.299, 0.587, 0.114] / 255, atol=0.6 / 255)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_upright(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encoded(COLOUR, kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    assert upright.size == ((96, 64) if orientation < 5 else (64, 96))
    np.testing.assert_array_equal(decode(file).pixels, upright)
    small = decode(file, 24)
    assert (small.width, small.height) == upright.size
    assert np.abs(small.pixels - np.asarray(upright.reduce(4), float)).mean() < 5


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0, "comment": "text"}])
def test_the_short_way_for_plain_jpegs_gives_pillows_pixels(picture, options):
    file = encoded(picture, "JPEG", **options)
    np.testing.assert_allclose(plain_jpeg(io.BytesIO(file), 96)[0], Image.open(io.BytesIO(file)), atol=1)
    assert plain_jpeg(io.BytesIO(file), 95) is None


def test_damaged_metadata_does_not_lose_the_picture():
    assert decode(encoded(COLOUR, exif=b"Exif\0\0nonsense")).pixels.shape == COLOUR.shape


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("max_size", [None, 40])
@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u2", 65535), ("u2", 16383), ("u2", 4095), ("u2", 255), ("f4", 1), ("f4", 255), ("f8", 1)],
)
def test_deep_data_is_the_same_picture(picture, max_size, dtype, white):
    scaled = picture / 255 * white
    deep = (scaled.round() if white > 1 else scaled).astype(dtype)
    sources = [deep, tiff(deep, photometric="rgb" if deep.ndim == 3 else "minisblack")]
    if dtype == "u2":
        sources.append(cv2.imencode(".png", deep[..., ::-1] if deep.ndim == 3 else deep)[1].tobytes())
    expected = bovw.read_image(picture, colour=True, max_size=max_size)
    for source in sources:
        np.testing.assert_allclose(
            bovw.read_image(source, colour=True, max_size=max_size), expected, atol=0.01
        )


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("factor", [256, 257])
def test_a_dark_picture_stays_dark_in_sixteen_bits(picture, factor):
    dark = picture // 6
    deep = tiff(dark.astype(np.uint16) * factor)
    np.testing.assert_allclose(bovw.read_image(deep), bovw.read_image(dark), atol=0.003)


def test_deep_colour_is_turned_once():
    deep = tiff(COLOUR.astype(np.uint16) * 16, extratags=[(0x0112, "H", 1, 6)])
    np.testing.assert_allclose(bovw.read_image(deep, colour=True), np.rot90(COLOUR, -1) / 255, atol=0.01)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.array([[-1000, 0, 3000]], np.int16), [0, 0.25, 1]),
        (np.array([[0, 3, 30]], np.uint16), [0, 0.1, 1]),
        (np.array([[-0.02, 0.5, 1.03]], np.float32), [0, 0.5, 1]),
        (np.array([[0, 0.5, np.nan]], np.float32), [0, 0.5, 1]),
        (np.array([[0, 5e5, 1e6]], np.float32), [0, 0.5, 1]),
    ],
)
def test_unusual_ranges_stay_visible(samples, expected):
    np.testing.assert_allclose(bovw.read_image(tiff(samples))[0], expected, atol=1e-6)


def test_transparency_is_laid_on_white():
    alpha = np.array([[0, 255, 51]], np.uint8)
    rgba = np.dstack([np.zeros((1, 3, 3), np.uint8), alpha])
    palette = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
    palette.putpalette([0] * 9)
    sources = [rgba, rgba / 255, rgba.astype(np.uint16) * 257, encoded(rgba), encoded(rgba[..., 2:].copy())]
    for source in [*sources, encoded(palette, transparency=alpha.tobytes())]:
        np.testing.assert_allclose(bovw.read_image(source), [[1, 0, 0.8]], atol=0.004)


@pytest.mark.parametrize(
    "file",
    [
        png(2, 1, 4, 0, b"\0\x50", b"tRNS\0\5"),
        png(2, 1, 8, 0, b"\0\5\0", b"tRNS\0\5"),
        png(2, 1, 16, 0, b"\0\1\5\0\0", b"tRNS\1\5"),
        png(2, 1, 16, 2, b"\0" + b"\x80\1" * 3 + bytes(6), b"tRNS" + b"\x80\1" * 3),
    ],
    ids=["4-bit", "8-bit", "16-bit", "16-bit colour"],
)
def test_a_transparent_colour_is_white_at_every_depth(file):
    np.testing.assert_allclose(bovw.read_image(file), [[1, 0]], atol=1e-6)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_is_not_a_negative(kind):
    file = encoded(Image.fromarray(COLOUR).convert("CMYK"), kind)
    assert np.abs(bovw.read_image(file, colour=True) - COLOUR / 255).mean() < 0.02


def test_grey_files_stay_compact():
    for file in (encoded(GREY, "JPEG"), encoded(GREY, "GIF"), encoded(GREY > 128)):
        pixels = decode(file).pixels
        assert (pixels.shape, pixels.dtype) == (GREY.shape, np.uint8)


def test_a_large_jpeg_shrinks_without_shifting():
    large = Image.fromarray(SMOOTH).resize((1603, 1001), Image.Resampling.BICUBIC)
    picture = decode(encoded(large, "JPEG", quality=95), 100)
    assert (picture.width, picture.height) == large.size
    expected = np.asarray(large.resize((100, 62), Image.Resampling.BOX), float)
    assert np.abs(picture.pixels - expected).mean() < 0.7


@given(
    st.tuples(st.integers(1, 90), st.integers(1, 90)),
    st.sampled_from([(), (1,), (3,), (4,)]),
    st.sampled_from(["u1", "u2", "i8", "f2", "f4", "f8", "?"]),
    st.integers(1, 60),
    st.integers(1, 60),
    st.booleans(),
)
def test_any_array_gives_a_contiguous_unit_image(size, channels, dtype, max_size, min_size, colour):
    array = np.random.default_rng(0).integers(0, 256, size + channels).astype(dtype, order="F")[::-1]
    before = array.copy()
    picture = decode(array, max_size)
    image = picture.array(colour, min_size)
    assert (picture.height, picture.width) == size
    if max(size) <= 10 * min(size) and max(picture.size) <= 10 * min(picture.size):  # It is no strip.
        assert max(image.shape[:2]) == max(min(max(size), max_size), min_size)
    assert image.shape[2:] == ((3,) if colour else ())
    assert image.dtype == np.float32 and image.flags.c_contiguous and image.flags.writeable
    assert 0 <= image.min() <= image.max() <= 1
    np.testing.assert_array_equal(array, before)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"some notes", "not a JPEG"),
        (encoded(COLOUR, "JPEG")[:1000], "cut short"),
        (encoded(COLOUR)[:3000], "cut short"),
        (HEIC.read_bytes()[:200], "damaged"),
        (png(20000, 12501, 8, 0, b""), "20000×12501 it is over the limit of 250 megapixels"),
        ("no such file.png", "no such file"),
        (np.zeros((0, 4)), "shape"),
        (np.zeros((3, 32, 32)), "shape"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.zeros((4, 4), complex), "complex"),
        (None, "must be a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures_give_their_reason(source, reason):
    with pytest.raises(UnreadableImage, match=reason) as caught:
        decode(source)
    assert reason in pickle.loads(pickle.dumps(caught.value)).reason


@pytest.mark.filterwarnings("error")
def test_a_cut_file_that_pillow_has_opened_is_refused_as_its_bytes_are():
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "PNG")
    with pytest.raises(UnreadableImage) as caught:
        decode(Image.open(io.BytesIO(file.getvalue()[:1000])))
    assert caught.value.reason.startswith("the file is cut short")


def test_pillows_own_lower_limit_does_not_apply(monkeypatch):
    file = encoded(GREY, "TIFF", compression="tiff_lzw")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    np.testing.assert_array_equal(decode(file).pixels, GREY)


def test_threads_get_the_same_pixels():
    files = [encoded(COLOUR, kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP")] * 10
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(bovw.read_image, files))
    assert all(map(np.array_equal, together, map(bovw.read_image, files)))


def test_reading_imports_nothing_heavy():
    code = "import sys, bovw.imaging.reading.decoding; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "sklearn", "pillow_heif", "tifffile", "pydicom"} & set(modules)
