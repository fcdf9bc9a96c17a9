"""Colour profiles, deep colour, Pillow images, and the rarer forms of common formats."""

import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

import bovw
from bovw.imaging.reading.decoding import UnreadableImage, decode
from bovw.imaging.reading.pixels import PixelSettings
from image_files import COLOUR, GREY, bands, encoded, png, tiff

# Each space's red, green and blue in XYZ under D50.
SRGB = np.array([[0.4361, 0.2225, 0.0139], [0.3851, 0.7169, 0.0971], [0.1431, 0.0606, 0.7141]])
SPACES = {
    "P3": np.array([[0.5151, 0.2412, -0.0011], [0.2920, 0.6922, 0.0419], [0.1571, 0.0666, 0.7841]]),
    "Adobe RGB": np.array([[0.6097, 0.3111, 0.0195], [0.2053, 0.6257, 0.0609], [0.1492, 0.0632, 0.7446]]),
}
GAMMA = 563 / 256


def profile_of(primaries):
    def xyz(values):
        return b"XYZ " + struct.pack(">4x3i", *(round(value * 65536) for value in values))

    white, curve = xyz([0.9642, 1, 0.8249]), b"curv" + struct.pack(">4xIH2x", 1, 563)
    tags = {b"wtpt": white, b"rTRC": curve, b"gTRC": curve, b"bTRC": curve}
    tags |= dict(zip((b"rXYZ", b"gXYZ", b"bXYZ"), map(xyz, primaries), strict=True))
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(body), len(content))
        body += content
    header = struct.pack(">I4xI12s12x4s28x", start + len(body), 0x02100000, b"mntrRGB XYZ ", b"acsp")
    return (header + white[8:]).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def in_space(primaries):
    levels = COLOUR / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return (linear @ SRGB @ np.linalg.inv(primaries)).clip(0, 1) ** (1 / GAMMA)


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("max_size", [None, 48])
def test_a_wide_gamut_gives_the_colours_of_srgb(space, max_size):
    wide, profile = in_space(SPACES[space]), profile_of(SPACES[space])
    levels = np.rint(wide * 255).astype(np.uint8)
    options = {"icc_profile": profile, "quality": 100}
    sources = [encoded(levels, kind, icc_profile=profile, lossless=True) for kind in ("PNG", "TIFF", "WEBP")]
    sources += [
        encoded(levels, "JPEG", subsampling=0, **options),
        encoded(np.dstack([levels, GREY | 255]), **options),
    ]
    sources += [
        tiff((wide * 65535).astype("u2"), iccprofile=profile),
        Image.open(io.BytesIO(sources[0])).copy(),
    ]
    expected = decode(COLOUR, max_size).array(colour=True)
    for source in sources:
        assert np.abs(decode(source, max_size).array(colour=True) - expected).mean() < 1.5 / 255
        as_stored = decode(source, max_size, PixelSettings(profiles=False))
        assert np.abs(as_stored.array(colour=True) - expected).mean() > 4 / 255


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_an_srgb_or_damaged_profile_changes_no_pixel(kind):
    for profile in (ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"nonsense"):
        tagged = encoded(COLOUR, kind, icc_profile=profile)
        np.testing.assert_array_equal(decode(tagged).pixels, decode(encoded(COLOUR, kind)).pixels)


@pytest.mark.parametrize("opaque", [4095, 65535])
@pytest.mark.parametrize(("count", "colour_type"), [(1, 4), (3, 6)])
def test_twelve_bits_in_a_png_with_alpha(opaque, count, colour_type):
    samples = np.dstack([bands(count), np.full((64, 96), opaque)]).astype(">u2")
    file = png(96, 64, 16, colour_type, b"".join(b"\0" + row.tobytes() for row in samples))
    np.testing.assert_allclose(decode(file).planes(), bands(count) / 4095, atol=1e-6)


def test_deep_colour_keeps_every_bit():
    samples = bands(3, top=65535)
    for file in (cv2.imencode(".png", samples[..., ::-1])[1].tobytes(), imagecodecs.jpeg2k_encode(samples)):
        np.testing.assert_allclose(decode(file).planes() * 65535, samples, atol=0.01)


@pytest.mark.parametrize("top", [4095, 65535])
@pytest.mark.parametrize(("kind", "count"), [(2, 1), (3, 3), (5, 1), (6, 3)])
def test_twelve_bits_in_netpbm(kind, count, top):
    samples = bands(count)
    body = samples.astype(">u2").tobytes() if kind > 3 else " ".join(map(str, samples.ravel())).encode()
    file = b"P%d\n# 1 2\n96 64\n%d\n" % (kind, top) + body
    np.testing.assert_allclose(decode(file).planes(), samples / 4095, atol=1e-6)
    with pytest.raises(UnreadableImage, match="cut short"):
        decode(file[:-99])


@pytest.mark.parametrize(("scale", "dtype"), [(b"-1.0", "<f4"), (b"1.0", ">f4")])
def test_colour_pfm_is_read_from_the_bottom_up(scale, dtype):
    file = b"PF\n96 64\n" + scale + b"\n" + (COLOUR[::-1] / 255).astype(dtype).tobytes()
    np.testing.assert_allclose(bovw.read_image(file, colour=True), COLOUR / 255, atol=1e-6)


@given(st.sampled_from([b"P2", b"P3", b"P5", b"P6", b"Pf", b"PF"]), st.text("0129 \n#-.e", max_size=24))
def test_any_netpbm_header_gives_a_picture_or_a_reason(kind, header):
    try:
        image = bovw.read_image(kind + b" " + header.encode() + b" 999" * 99)
    except UnreadableImage:
        return
    assert 0 <= image.min() <= image.max() <= 1


def test_megabytes_of_xmp_do_not_lose_the_picture():
    xmp = b"iTXtXML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b"<x>" + b" " * 2**21 + b"</x>")
    assert decode(png(2, 1, 8, 0, b"\0\5\7", xmp)).pixels.tolist() == [[5, 7]]


def test_an_arithmetic_jpeg_is_read_across_blocks():
    """The file holds COLOUR. A comment puts its scan across the end of the first 64 KiB."""
    file = Path(__file__).with_name("arithmetic.jpg").read_bytes()
    file = file[:2] + b"\xff\xfe" + struct.pack(">H", 65002) + bytes(65000) + file[2:]
    assert np.abs(decode(file).pixels - COLOUR.astype(float)).mean() < 4


@pytest.mark.parametrize("loaded", [False, True])
def test_a_pillow_image_gives_the_same_answer_as_its_file(loaded):
    exif = Image.Exif()
    exif[0x0112] = 6
    files = [encoded(COLOUR, kind, exif=exif) for kind in ("JPEG", "PNG", "TIFF", "WEBP")]
    files += [encoded(bands(1)[..., 0], exif=exif), tiff(bands(1)[..., 0], byteorder=">")]
    files += [tiff(bands(1, "f4", 1)[..., 0]), tiff(bands(1, "i4")[..., 0])]
    if not loaded:
        files += [cv2.imencode(".png", bands(3))[1].tobytes(), tiff(bands(3))]
    for file in files:
        image = Image.open(io.BytesIO(file))
        if loaded:
            image.load()
        np.testing.assert_array_equal(decode(image).pixels, decode(file).pixels)
        if image.mode == "RGB" and loaded:
            np.testing.assert_array_equal(decode(ImageOps.exif_transpose(image)).pixels, decode(file).pixels)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (imagecodecs.jpegxl_encode(COLOUR), "JPEG XL"),
        (imagecodecs.jpegls_encode(GREY), "JPEG-LS"),
        (imagecodecs.jpeg8_encode(bands(1)[..., 0], bitspersample=12), "12-bit"),
        (encoded(COLOUR, "PDF"), "PDF"),
        (encoded(COLOUR, "ICO"), "icon"),
        (b'<?xml version="1.0"?>\n<svg/>', "SVG"),
        (tiff(bands(1)[..., 0], photometric="cfa"), "raw"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(file, name):
    with pytest.raises(UnreadableImage, match=name) as caught:
        decode(bytes(file))
    assert "not read" in caught.value.reason and "damaged" not in caught.value.reason


def test_decoders_print_nothing(tmp_path):
    jpeg, packed = encoded(COLOUR, "JPEG"), encoded(COLOUR, "TIFF", compression="jpeg")
    files = [
        jpeg[:-2] + bytes(99) + jpeg[-2:],
        jpeg[:900] + jpeg[-2:],
        packed[:8] + b"\xff" * 52 + packed[60:],
        tiff(bands(1)[..., 0], extratags=[(42113, "s", 0, "none")]),
        png(1, 1, 16, 2, bytes(7), b"iCCPx\0\0" + zlib.compress(b"short")),
        encoded(COLOUR, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0"),
    ]
    for number, file in enumerate(files):
        (tmp_path / str(number)).write_bytes(file)
    code = (
        "import sys, bovw\nfor path in sys.argv[1:]:\n try: bovw.read_image(path)\n except ValueError: pass"
    )
    done = subprocess.run([sys.executable, "-c", code, *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.stdout + done.stderr == ""
