import io

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, encaps, uid

import bovw
from bovw.imaging.reading.decoding import UnreadableImage, decode
from image_files import COLOUR, bands, encoded

STORED = bands(1)[..., 0]


def dataset(samples, photometric="MONOCHROME2", bits=12, **elements):
    data = Dataset()
    data.SOPClassUID = uid.SecondaryCaptureImageStorage
    data.set_pixel_data(samples, photometric, bits)
    data.update(elements)
    return data


def written(data, syntax=None, frame=None):
    if syntax is not None:
        data.file_meta.TransferSyntaxUID = syntax
        data.PixelData = encaps.encapsulate([bytes(frame)])
        data["PixelData"].VR = "OB"
    buffer = io.BytesIO()
    data.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def test_white_is_the_top_of_the_stored_bits():
    np.testing.assert_allclose(bovw.read_image(written(dataset(STORED // 8))), STORED // 8 / 4095, atol=1e-6)


def test_monochrome1_gives_the_same_values_as_monochrome2():
    positive, negative = (
        decode(written(dataset(STORED))),
        decode(written(dataset(4095 - STORED, "MONOCHROME1"))),
    )
    np.testing.assert_array_equal(negative.pixels, positive.pixels)
    np.testing.assert_array_equal(negative.extent, positive.extent)


@pytest.mark.parametrize("enhanced", [False, True])
def test_a_range_is_in_rescaled_units(enhanced):
    elements = {"RescaleSlope": 0.5, "RescaleIntercept": -1024}
    if enhanced:
        rescale, group = Dataset(), Dataset()
        rescale.update(elements)
        group.PixelValueTransformationSequence = [rescale]
        elements = {"SharedFunctionalGroupsSequence": [group]}
    image = bovw.read_image(written(dataset(STORED, **elements)), range=(-100, 300))
    np.testing.assert_allclose(image, ((STORED / 2 - 1024 + 100) / 400).clip(0, 1), atol=1e-6)


def test_padding_is_left_out_of_the_extent():
    data = dataset(np.array([[-2000, 10, 900]], "i2"), RescaleIntercept=-1000, RescaleSlope=1)
    data.add_new("PixelPaddingValue", "SS", -2000)
    assert decode(written(data)).extent.tolist() == [[-990, -100]]


@pytest.mark.parametrize("offset", [0, -2048])
@pytest.mark.parametrize(
    "syntax", [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]
)
def test_compression_changes_nothing(syntax, offset):
    samples = STORED.astype("i2") + offset if offset else STORED
    data, unsigned = dataset(samples), samples.view("u2") & 4095
    expected = decode(written(data))
    if syntax == uid.RLELossless:
        data.compress(syntax)
        file = written(data)
    elif syntax == uid.JPEGLosslessSV1:
        file = written(data, syntax, imagecodecs.jpeg8_encode(unsigned, lossless=True, bitspersample=12))
    elif syntax == uid.JPEGLSLossless:
        file = written(data, syntax, imagecodecs.jpegls_encode(unsigned))
    else:
        file = written(data, syntax, imagecodecs.jpeg2k_encode(samples, codecformat="j2k", bitspersample=12))
    np.testing.assert_array_equal(decode(file).pixels, expected.pixels)
    np.testing.assert_array_equal(decode(file).extent, [[samples.min(), samples.max()]])


def test_colour_is_rgb():
    np.testing.assert_array_equal(decode(written(dataset(COLOUR, "RGB", 8))).pixels, COLOUR)
    data = dataset(COLOUR, "RGB", 8, PhotometricInterpretation="YBR_FULL_422")
    picture = decode(written(data, uid.JPEGBaseline8Bit, encoded(COLOUR, "JPEG", quality=95)))
    assert picture.is_rgb and np.abs(picture.pixels - COLOUR.astype(float)).mean() < 3


def test_frames_are_projected():
    frames = np.moveaxis(bands(5), -1, 0)
    volume, film = decode(written(dataset(frames))), decode(written(dataset(frames, FrameTime=40)))
    np.testing.assert_allclose(volume.pixels, frames.max(0) / 4095, atol=1e-6)
    np.testing.assert_allclose(film.pixels, frames[0] / 4095, atol=1e-6)
    assert "maximum" in volume.note and "time series" in film.note


def test_a_file_without_a_preamble_is_read():
    data, buffer = dataset(STORED), io.BytesIO()
    del data.file_meta
    data.save_as(buffer, implicit_vr=True, little_endian=True)
    np.testing.assert_allclose(bovw.read_image(buffer.getvalue()), STORED / 4095, atol=1e-6)


def test_failures_give_their_reason():
    report = dataset(STORED)
    del report.Rows, report.PixelData
    for file, reason in [
        (written(report), "without an image"),
        (written(dataset(STORED))[:5000], "cut short"),
        (written(dataset(STORED), uid.MPEG2MPML, b"film"), "MPEG2.*not read"),
        (written(dataset(STORED, NumberOfFrames=20_000)), "10,000 pages or frames"),
    ]:
        with pytest.raises(UnreadableImage, match=reason):
            decode(file)
