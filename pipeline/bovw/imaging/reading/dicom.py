"""DICOM, in the modality's own units, such as Hounsfield's, with white as the greater value."""

import logging
from typing import Any, BinaryIO

import numpy as np

from bovw.imaging.reading.pixels import PixelSettings
from bovw.imaging.reading.raster import CUT_SHORT, Raster, Undecodable, check_size, flattened, from_extra


def read_dicom(file: BinaryIO, settings: PixelSettings) -> Raster:
    pydicom = from_extra("pydicom", "science", "DICOM")
    logging.getLogger("pydicom").setLevel(logging.CRITICAL)
    data = pydicom.dcmread(file, defer_size="1 MB", force=True)
    if "Rows" not in data:
        raise Undecodable(
            "it is a DICOM file without an image, such as a report or an index, or is cut short"
        )
    frames, bands = int(data.get("NumberOfFrames") or 1), data.get("SamplesPerPixel", 1)
    check_size(data.Columns, data.Rows, bands, frames)
    if not any(name in data for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise Undecodable(CUT_SHORT)
    if "TransferSyntaxUID" not in data.file_meta:  # Older files have no preamble that would name it.
        implicit, _ = data.original_encoding
        syntax = pydicom.uid.ImplicitVRLittleEndian if implicit else pydicom.uid.ExplicitVRLittleEndian
        data.file_meta.TransferSyntaxUID = syntax
    samples = _stored(data, frames).reshape(-1, data.Rows, data.Columns, bands)[:frames]
    white = no_data = None
    if data.PhotometricInterpretation == "PALETTE COLOR":
        samples = pydicom.pixels.apply_color_lut(samples[..., 0], data)[..., :3]
    elif bands == 1:
        samples, white, no_data = _measured(samples, data)
    moving = any(name in data for name in ("FrameTime", "FrameTimeVector", "CineRate"))
    samples, notes = flattened(samples, "TYXS" if moving else "ZYXS", settings.projection, no_data)
    rgb = samples.shape[2] == 3
    profile, patient = data.get("ICCProfile"), str(data.get("PatientID") or "")
    return Raster(samples, rgb, no_data=no_data, white=white, profile=profile, notes=notes, patient=patient)


def _stored(data: Any, frames: int) -> np.ndarray:
    from pydicom import encaps, pixels, uid
    from pydicom.pixels.utils import get_expected_length

    syntax = data.file_meta.TransferSyntaxUID
    # pydicom's own decoders for these come under the GPL, or not at all.
    lossless = syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes)
    if lossless or (syntax == uid.JPEGExtended12Bit and data.BitsStored > 8):
        codecs = from_extra("imagecodecs", "science", "compressed DICOM")
        decode = codecs.jpegls_decode if syntax in uid.JPEGLSTransferSyntaxes else codecs.jpeg_decode
        encoded = encaps.generate_frames(data.PixelData, number_of_frames=frames)
        samples = np.stack([decode(frame) for frame in encoded])
        if data.PixelRepresentation == 1:
            unused = 8 * samples.itemsize - data.BitsStored
            return (samples << unused).view(f"i{samples.itemsize}") >> unused
        ybr = data.PhotometricInterpretation == "YBR_FULL"
        return pixels.convert_color_space(samples, "YBR_FULL", "RGB") if ybr else samples
    try:
        available = pixels.get_decoder(syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        raise Undecodable(f"it is DICOM in {syntax.name}, a format that is not read; export it uncompressed")
    if not syntax.is_encapsulated and 0 < len(data.get("PixelData", b"")) < get_expected_length(data):
        raise Undecodable(CUT_SHORT)
    return pixels.pixel_array(data)


def _measured(stored: np.ndarray, data: Any) -> tuple[np.ndarray, float | None, float | None]:
    """Return grey frames in the modality's units, with the values of white and of padding if known."""
    from pydicom.pixels import apply_modality_lut

    bits, padding = data.get("BitsStored", 32), data.get("PixelPaddingValue")
    if bits == 1:
        stored, bits = stored * np.uint8(255), 8
    padded = stored == padding if isinstance(padding, int) and stored.itemsize > 1 else None
    if data.get("ModalityLUTSequence"):
        stored, bits = apply_modality_lut(stored, data), data.ModalityLUTSequence[0].LUTDescriptor[2]
    unsigned = stored.dtype.kind == "u"
    if data.PhotometricInterpretation == "MONOCHROME1":
        stored = (2**bits - 1 if unsigned else -1) - stored
    slope, intercept = np.array([_rescale(data, frame) for frame in range(len(stored))], np.float32).T
    white = 2**bits - 1 if unsigned and bits < 16 else None
    if (slope != 1).any() or intercept.any():
        stored, white = stored * slope[:, None, None, None] + intercept[:, None, None, None], None
    if padded is None or not padded.any():
        return stored, white, None
    no_data = float(np.finfo(np.float32).min)
    return np.where(padded, np.float32(no_data), stored), white, no_data


def _rescale(data: Any, frame: int) -> tuple[float, float]:
    """Enhanced files keep the slope and the intercept for each frame, or once for all."""
    each = data.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for group in (*each, *data.get("SharedFunctionalGroupsSequence", [])):
        if group.get("PixelValueTransformationSequence"):
            data = group.PixelValueTransformationSequence[0]
            break
    return float(data.get("RescaleSlope") or 1), float(data.get("RescaleIntercept") or 0)
