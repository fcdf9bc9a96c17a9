import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import bovw
from bovw.errors import InputError
from bovw.imaging.reading.binning import binned
from bovw.imaging.reading.decoding import UnreadableImage, decode
from bovw.imaging.reading.picture import Picture
from bovw.imaging.reading.pixels import PixelSettings
from image_files import COLOUR, GREY, bands, encoded, tiff

TWELVE_BITS = PixelSettings(range=(0, 4095))
BANDS = {"photometric": "minisblack", "planarconfig": "contig"}


def pages(samples):
    return np.moveaxis(samples, -1, 0)


def page_by_page(arrays, **options):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        for array in arrays:
            writer.write(array, **options)
    return buffer.getvalue()


LAYOUTS = {
    "interleaved": lambda a: tiff(a, **BANDS),
    "planar": lambda a: tiff(pages(a), photometric="minisblack", planarconfig="separate"),
    "big-endian": lambda a: tiff(a, byteorder=">", **BANDS),
    "big-endian LZW": lambda a: tiff(a, byteorder=">", compression="lzw", predictor=True, **BANDS),
    "tiled Zstandard": lambda a: tiff(a, tile=(32, 32), compression="zstd", bigtiff=True, **BANDS),
    "JPEG 2000": lambda a: tiff(a, compression="jpeg2000", compressionargs={"reversible": True}, **BANDS),
    "signed": lambda a: tiff(a.astype("i2"), byteorder=">", compression="zlib", **BANDS),
    "float16": lambda a: tiff(a.astype("f2"), **BANDS),
    "float32": lambda a: tiff(a.astype("f4"), compression="zlib", predictor=True, **BANDS),
    "ImageJ": lambda a: tiff(pages(a), imagej=True, metadata={"axes": "CYX"}),
    "OME": lambda a: tiff(pages(a), ome=True, photometric="minisblack", metadata={"axes": "CYX"}),
    "bare pages": lambda a: tiff(pages(a), photometric="minisblack", metadata=None),
    "page by page": lambda a: page_by_page(pages(a)),
    "an array as it is": lambda a: tiff(a, photometric="minisblack"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 13])
def test_every_band_is_read_in_every_layout(layout, count, tmp_path):
    samples, path = bands(count, top=2047), tmp_path / "a.tif"
    path.write_bytes(LAYOUTS[layout](samples))
    for source in (path, path.read_bytes()):
        picture = decode(source, pixels=TWELVE_BITS)
        np.testing.assert_allclose(picture.planes(), samples / 4095, atol=1e-6)
        np.testing.assert_array_equal(picture.extent.T, [samples.min((0, 1)), samples.max((0, 1))])
        assert not picture.is_rgb


def test_planar_rgb_is_rgb():
    samples = bands(3)
    picture = decode(tiff(pages(samples), photometric="rgb", planarconfig="separate"))
    assert picture.is_rgb
    np.testing.assert_allclose(picture.array(), samples @ [0.299, 0.587, 0.114] / 4095, atol=1e-5)


@pytest.mark.parametrize("extra", ["unspecified", "unassalpha"])
@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 4095)])
def test_near_infrared_is_a_channel_however_it_is_tagged(extra, dtype, top):
    samples = bands(4, dtype, top)
    picture = decode(tiff(samples, photometric="rgb", extrasamples=[extra]))
    np.testing.assert_allclose(picture.planes(), samples / top, atol=1e-6)
    np.testing.assert_allclose(picture.array(colour=True), samples[..., :3] / top, atol=1e-6)
    assert ("alpha" in picture.note) == (extra == "unassalpha")


@pytest.mark.parametrize("write", [tiff, encoded, np.copy])
@pytest.mark.parametrize(
    "alpha",
    [
        np.linspace(0, 255, 96),
        128,
        np.where(bands(1)[..., 0] > 2000, 255, 0),
        (bands(1)[..., 0] // 5).clip(0, 255),
    ],
    ids=["ramp", "veil", "cut-out", "soft cut-out"],
)
def test_true_opacity_is_laid_on_white(write, alpha):
    alpha = np.broadcast_to(alpha, (64, 96)).astype(np.uint8)[..., None]
    picture = decode(write(np.dstack([COLOUR, alpha])))
    assert picture.alpha == "opacity"
    np.testing.assert_allclose(picture.pixels, 255 - (255 - COLOUR) * (alpha / 255), atol=1)


@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 4095)])
def test_a_fourth_stain_on_black_is_no_opacity(dtype, top):
    stains = bands(4, dtype, top)
    stains[stains < 0.7 * top] = 0
    file = tiff(pages(stains), photometric="rgb", planarconfig="separate", extrasamples=["unassalpha"])
    np.testing.assert_allclose(decode(file).planes(), stains / top, atol=1e-6)


def test_the_user_can_say_what_the_fourth_band_is():
    flat = np.dstack([COLOUR, np.full_like(GREY, 51)])
    for settings in (PixelSettings(alpha="channel"), PixelSettings(channels=(1, 2, 3, 4))):
        np.testing.assert_array_equal(decode(tiff(flat), pixels=settings).pixels, flat)
    assert decode(tiff(bands(4, "u1", 255)), pixels=PixelSettings(alpha="opacity")).is_rgb


@pytest.mark.parametrize(("dtype", "top"), [("u1", 250), ("u2", 50_000)])
def test_associated_alpha_is_not_applied_twice(dtype, top):
    white = np.iinfo(dtype).max
    samples = np.array([[[top // 5] * 3 + [white // 5], [top] * 3 + [white]]], dtype)
    image = bovw.read_image(tiff(samples, photometric="rgb", extrasamples=["assocalpha"]))
    np.testing.assert_allclose(image[0], [0.8 + top / white / 5, top / white], atol=0.005)


@pytest.mark.parametrize(
    ("dtype", "no_data"), [("f4", -9999), ("f4", -3.4028234663852886e38), ("i2", -32768), ("u2", 65535)]
)
def test_no_data_is_left_out_of_the_range(dtype, no_data):
    clean = bands(1, dtype)[..., 0]
    holed = clean.copy()
    holed[:2, :2] = no_data
    picture = decode(tiff(holed, extratags=[(42113, "s", 0, repr(no_data), True)]))
    np.testing.assert_array_equal(picture.extent, [[clean.min(), clean.max()]])
    np.testing.assert_allclose(picture.pixels[2:], clean[2:] / 4095, atol=1e-6)


@pytest.mark.parametrize(("no_data", "expected"), [("9", [2, 9, 6]), ("-9999", [2, 9, 8])])
def test_no_data_is_left_out_of_a_projection(no_data, expected):
    stack = np.array([[[1, 9, 9]] * 2, [[3, 9, 6]] * 2], "u2")
    file = tiff(stack, imagej=True, metadata={"axes": "ZYX"}, extratags=[(42113, "s", 0, no_data)])
    np.testing.assert_allclose(
        bovw.read_image(file, projection="mean", range=(0, 10))[0] * 10, expected, 1e-6
    )


def test_channels_are_picked_and_ordered_from_one():
    samples = bands(20)
    file = tiff(samples, **BANDS)
    picked = bovw.read_image(file, colour=True, channels=[20, 1, 3], range=[(0, 4095), (0, 8190), (0, 4095)])
    np.testing.assert_allclose(picked, samples[..., [19, 0, 2]] / [4095, 8190, 4095], atol=1e-6)
    np.testing.assert_allclose(bovw.read_image(encoded(COLOUR), channels=[2]), COLOUR[..., 1] / 255)
    with pytest.raises(UnreadableImage, match=r"20 channels are over the limit of 16.*dataset\.channels"):
        decode(file)
    with pytest.raises(UnreadableImage, match="channel 4, and it has only 3"):
        bovw.read_image(encoded(COLOUR, "JPEG"), channels=[4])


@pytest.mark.parametrize(
    "given",
    [
        *({"channels": value} for value in ([0], [], [1.5], "red", [[1]], [1] * 17)),
        *({"range": value} for value in ([5, 5], [1], [0, np.inf], "wide", [[0, 1], [2]], [])),
        {"projection": "maximum"},
        {"alpha": "no"},
    ],
)
def test_bad_settings_are_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        PixelSettings(**given)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True, "photometric": "minisblack"}])
@pytest.mark.parametrize("projection", [None, "max", "mean", "min", "first", "middle", "last"])
def test_a_z_stack_is_projected_and_says_so(options, projection):
    stack = pages(bands(10)).reshape(5, 2, 64, 96)
    expected = {"mean": stack.mean(0), "min": stack.min(0), "first": stack[0], "middle": stack[2]}
    expected = (expected | {"last": stack[4]}).get(projection, stack.max(0))
    picture = decode(
        tiff(stack, metadata={"axes": "ZCYX"}, **options), pixels=PixelSettings(None, projection)
    )
    np.testing.assert_allclose(pages(picture.planes()) * 4095, expected, atol=0.51)
    assert "z-stack" in picture.note and "dataset.projection" in picture.note


def test_a_time_series_and_colour_pages_give_their_first_frame():
    frames = pages(bands(3))
    series = decode(tiff(frames, imagej=True, metadata={"axes": "TYX"}))
    np.testing.assert_allclose(series.pixels, frames[0] / 4095, atol=1e-6)
    for compression in ("raw", "jpeg"):
        more = [Image.fromarray(255 - COLOUR)]
        album = decode(encoded(COLOUR, "TIFF", save_all=True, append_images=more, compression=compression))
        assert np.abs(album.pixels - COLOUR.astype(float)).mean() < 4
        assert "first" in series.note and "first" in album.note


def test_pages_with_palettes_are_no_channels():
    first, second = Image.fromarray(COLOUR).quantize(), Image.fromarray(GREY).convert("P")
    picture = decode(encoded(first, "TIFF", save_all=True, append_images=[second]))
    np.testing.assert_array_equal(picture.pixels, first.convert("RGB"))


def test_a_projection_makes_a_stack_of_unnamed_pages():
    frames = pages(bands(5))
    file = tiff(frames, metadata=None)
    assert "as channels" in decode(file).note
    np.testing.assert_allclose(bovw.read_image(file, projection="max"), frames.max(0) / 4095, atol=1e-6)


@pytest.mark.parametrize("order", [(1, 2, 4), (4, 1)])
def test_pyramid_levels_and_thumbnails_are_no_pages(order):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        for step in order:
            writer.write(GREY[::step, ::step], subfiletype=int(step > 1), metadata=None)
    picture = decode(buffer.getvalue())
    np.testing.assert_array_equal(picture.pixels, GREY)
    assert picture.note == ""


@pytest.mark.parametrize("layout", ["interleaved", "ImageJ", "big-endian", "float16"])
def test_a_large_picture_shrinks_to_its_local_means(layout):
    rows, columns = np.mgrid[:1001, :1203]
    samples = np.dstack([rows, columns, rows + columns, 2 * rows]).astype("u2")
    picture = decode(LAYOUTS[layout](samples), 120, TWELVE_BITS)
    down, across = np.mgrid[:100, :120] + 0.5
    down, across = down * 10.01 - 0.5, across * 10.025 - 0.5
    np.testing.assert_allclose(
        picture.pixels * 4095, np.dstack([down, across, down + across, 2 * down]), atol=6
    )
    np.testing.assert_allclose(picture.extent, [[0, 1000], [0, 1202], [0, 2202], [0, 2000]], atol=20)


@pytest.mark.parametrize(("dtype", "count"), [("u2", 1), ("u2", 4), (">i2", 3), ("f4", 13)])
@pytest.mark.parametrize("side", [2, 4, 8])
def test_binning_gives_the_means_of_blocks(dtype, count, side):
    samples = np.random.default_rng(0).integers(-32768, 32768, (35, 67, count)).astype(dtype)
    whole = samples[: 35 // side * side, : 67 // side * side].astype(float)
    expected = whole.reshape(35 // side, side, -1, side, count).mean(axis=(1, 3))
    np.testing.assert_allclose(binned(samples, side), expected, atol=0.51)


@pytest.mark.parametrize("count", range(1, 17))
def test_any_number_of_channels_has_a_grey_and_a_composite(count):
    picture = decode(tiff(pages(bands(count)), imagej=True, metadata={"axes": "CYX"}))
    np.testing.assert_allclose(picture.array(), bands(count).mean(2) / 4095, atol=1e-5)
    alone = np.eye(count, dtype="f4")[None] if count > 1 else np.ones((1, 1), "f4")
    colours = Picture(alone, count, 1, starts_with_rgb=False).array(colour=True)[0]
    assert len(np.unique(colours, axis=0)) == count
    np.testing.assert_allclose(colours.sum(0), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "axes", "reason"),
    [((10_001, 2, 2), "ZYX", "10,000 pages"), ((300, 2048, 2048), "ZYX", "1,000,000,000 samples")],
)
def test_limits_are_judged_from_the_header(shape, axes, reason, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=shape, dtype="u1", imagej=True, metadata={"axes": axes})
    with pytest.raises(UnreadableImage, match=reason):
        decode(tmp_path / "a.tif")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("share", [0.3, 0.7, 0.9])
def test_a_cut_file_is_never_read_as_fewer_channels(layout, share):
    file = LAYOUTS[layout](bands(3))
    with pytest.raises(UnreadableImage, match="cut short"):
        decode(file[: int(len(file) * share)])


@given(st.sampled_from(list(LAYOUTS)), st.integers(4, 400), st.integers(0, 255))
def test_a_changed_header_gives_a_picture_or_a_reason(layout, place, value):
    file = bytearray(LAYOUTS[layout](bands(3)[:20, :20]))
    file[place] = value
    try:
        image = bovw.read_image(file, max_size=32)
    except UnreadableImage:
        return
    assert 0 <= image.min() <= image.max() <= 1


WITHOUT_THE_EXTRA = """
import pickle, sys
sys.modules["imagecodecs"] = sys.modules["pydicom"] = None
from bovw.imaging.reading.decoding import UnreadableImage, decode
def read(file):
    try:
        return decode(file).pixels
    except UnreadableImage as error:
        return error.reason
pickle.dump([read(file) for file in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""


def test_common_files_need_no_extra_and_the_others_name_it():
    lzw, turned = {"compression": "lzw"}, [(274, "H", 1, 6)]
    common = [
        *(encoded(COLOUR, "TIFF", compression=kind) for kind in ("tiff_lzw", "jpeg", "packbits")),
        encoded(GREY > 128, "TIFF", compression="group4"),
        *(tiff(array, **lzw) for array in (GREY, bands(1)[..., 0], bands(3), bands(4, "u1", 255))),
        tiff(bands(3), extratags=turned, **lzw),
        tiff(bands(1)[..., 0], extratags=turned, byteorder=">", **lzw),
        tiff(bands(1, "i2")[..., 0] - 99, byteorder=">", **lzw),
        tiff(bands(1, "f4")[..., 0], compression="zlib", predictor=True),
        tiff(bands(3, "f4"), photometric="rgb", **lzw),
        tiff(pages(COLOUR), photometric="rgb", planarconfig="separate", **lzw),
        tiff(bands(4, "u1", 255), photometric="rgb", extrasamples=["unspecified"], **lzw),
        tiff(
            bands(4), photometric="rgb", extrasamples=["unspecified"], extratags=[(42113, "s", 0, "0")], **lzw
        ),
        tiff(pages(bands(5)), metadata={"axes": "CYX"}, **lzw),
        tiff(bands(13), compression="zlib", predictor=True, **BANDS),
    ]
    others = [LAYOUTS[name](bands(5)) for name in ("JPEG 2000", "big-endian LZW", "tiled Zstandard")]
    others.append(bytes(128) + b"DICM")
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_EXTRA], input=pickle.dumps(common + others), capture_output=True
    )
    assert done.stderr == b""
    results = pickle.loads(done.stdout)
    for number, file in enumerate(common):
        np.testing.assert_array_equal(results[number], decode(file).pixels, str(number))
    assert all('pip install ".[science]"' in reason for reason in results[len(common) :])
